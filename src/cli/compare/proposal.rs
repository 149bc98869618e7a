//! Writes the comparison file for a log or spreadsheet and a few model names, with everything else proposed.

use std::{path::Path, time::Duration};

use clap::Args;
use itertools::Itertools;
use serde_json::{Value, json};
use switchproof_domain::{
    cases::{
        import::{Import, Mapping},
        survey::{Grading, Survey},
    },
    grading::proposal::rank_as_judge,
    money::{MicroUsd, NanoUsd},
    providers::{
        connection::{Binding, Dialect},
        family, model_rules,
    },
    refusal::Refusal,
    require,
    runs::shortlists::suggestion::may_chat,
    text::listed,
};

use super::inputs;
use crate::{
    cli::terminal::{inert, note},
    provider::{self, price_list},
    system::Clock,
};

const USUAL_CEILING: MicroUsd = MicroUsd(10_000_000);
const MODEL_LIST_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Args)]
#[command(next_help_heading = "With a log or spreadsheet as FILE")]
pub struct Names {
    /// A model to try; repeat it to find the cheapest that is good enough. Write PROVIDER/MODEL, such as
    /// ollama/qwen3, unless its name tells its provider. Keys and addresses are read from variables such as
    /// OPENAI_API_KEY and OPENAI_BASE_URL
    #[arg(long = "candidate", value_name = "MODEL")]
    candidates: Vec<String>,
    /// The model that you use today [default: the one that served the log]
    #[arg(long, value_name = "MODEL", requires = "candidates")]
    baseline: Option<String>,
    /// A model of another family that grades the answers [default: one of the same providers', if the cases need it]
    #[arg(long, value_name = "MODEL", requires = "candidates")]
    judge: Option<String>,
    /// The most that it may spend [default: 10; --yes needs it given]
    #[arg(long, value_name = "USD", requires = "candidates")]
    ceiling_usd: Option<MicroUsd>,
    /// Replace email addresses, phone, card and bank numbers and secrets with placeholders before anything is sent
    #[arg(long, requires = "candidates")]
    mask: bool,
    /// Print this as a comparison file, in which prices, prompts, checks and the bar can be set, and run nothing
    #[arg(long, requires = "candidates")]
    pub print_file: bool,
}

impl Names {
    pub fn are_given(&self) -> bool {
        !self.candidates.is_empty()
    }

    /// With `spends_unasked`, nobody would see a proposed ceiling.
    pub async fn comparison_file(&self, cases_file: &Path, spends_unasked: bool) -> Result<String, Refusal> {
        let no_ceiling = Refusal::invalid("With --yes, give the most that it may spend: --ceiling-usd 5.");
        require!(self.ceiling_usd.is_some() || !spends_unasked, no_ceiling);
        let candidates: Vec<Hosted> = self.candidates.iter().map(|name| Hosted::named(name, None)).try_collect()?;
        let import = inputs::read_cases_at(cases_file, &Mapping::default())
            .map_err(|refusal| Refusal { detail: format!("{}: {refusal}", cases_file.display()), ..refusal })?;
        let survey = Survey::of(&import.cases);
        let unnamed =
            || Refusal::invalid("The file does not say which model you use today. Name it: --baseline MODEL.");
        let baseline = self.baseline.as_deref().or(survey.served_model()).ok_or_else(unnamed)?;
        let baseline = Hosted::named(baseline, Some(candidates[0].dialect))?;
        let judge = match &self.judge {
            Some(name) => Some(Hosted::named(name, None)?),
            None if survey.grading() == Grading::Checks => None,
            None => Some(proposed_judge(&baseline, &candidates).await?),
        };

        let prompt = survey.prompt_for_labels();
        if let Some(prompt) = &prompt {
            note(inert(&format!("The file has no prompt, so the models are told: {prompt}")));
        }
        let side = |hosted: &Hosted| {
            let mut table = hosted.table();
            let refused = hosted.refused_parameters(&import);
            if !refused.is_empty() {
                note(inert(&format!("{} refuses {}, so it goes without.", hosted.model, listed(&refused))));
                table["drop_parameters"] = json!(refused);
            }
            if let Some(prompt) = &prompt {
                table["system"] = json!(prompt);
            }
            table
        };
        let ceiling: NanoUsd = self.ceiling_usd.unwrap_or(USUAL_CEILING).nano();
        let mut file = json!({
            "name": cases_file.file_name().unwrap_or_default().to_string_lossy(),
            "ceiling_usd": ceiling.plain(),
            "cases": {"file": cases_file.to_string_lossy(), "mask": self.mask},
            "baseline": side(&baseline),
        });
        match &candidates[..] {
            [only] => file["candidate"] = side(only),
            several => file["candidates"] = several.iter().map(&side).collect(),
        }
        if let Some(judge) = judge {
            file["judge"] = judge.table();
        }
        toml::to_string(&file).map_err(|error| Refusal::invalid(error.to_string()))
    }
}

/// A model at its provider.
struct Hosted {
    dialect: Dialect,
    model: String,
}

impl Hosted {
    /// Reads `PROVIDER/MODEL`, or a name that tells its provider. Any other is `otherwise`'s.
    fn named(name: &str, otherwise: Option<Dialect>) -> Result<Self, Refusal> {
        if let Some((provider, model)) = name.split_once('/')
            && let Ok(dialect) = provider.parse::<Dialect>()
        {
            return Ok(Self { dialect, model: model.to_owned() });
        }
        let maker = match family_of(name).as_deref() {
            Some("gpt") => Some(Dialect::Openai),
            Some("claude") => Some(Dialect::Anthropic),
            Some("gemini") => Some(Dialect::Gemini),
            Some("mistral") => Some(Dialect::Mistral),
            Some("deepseek") => Some(Dialect::Deepseek),
            _ => None,
        };
        let providers = Dialect::ALL.iter().join(", ");
        let unknown = format!("Say who serves {name}, as in ollama/{name}. The providers are {providers}.");
        Ok(Self { dialect: maker.or(otherwise).ok_or_else(|| Refusal::invalid(unknown))?, model: name.to_owned() })
    }

    fn variable(&self, suffix: &str) -> String {
        format!("{}_{suffix}", self.dialect.to_string().to_uppercase())
    }

    fn base_url(&self) -> String {
        std::env::var(self.variable("BASE_URL")).unwrap_or_default()
    }

    fn table(&self) -> Value {
        let mut table = json!({"dialect": self.dialect, "model": self.model});
        let (base_url, key) = (self.base_url(), self.variable("API_KEY"));
        if !base_url.is_empty() {
            table["base_url"] = json!(base_url);
        }
        if self.dialect.preset().needs_secret || std::env::var_os(&key).is_some() {
            table["api_key_env"] = json!(key);
        }
        // These run on the user's own computer, and send no bill.
        if matches!(self.dialect, Dialect::Ollama | Dialect::Llamacpp) {
            table["price"] = json!({"input": "0", "output": "0"});
        }
        table
    }

    fn refused_parameters(&self, import: &Import) -> Vec<String> {
        let mut refused: Vec<&str> = Vec::new();
        for case in &import.cases {
            let request = case.request();
            refused.extend(model_rules::refused_parameters(
                self.dialect,
                &self.model,
                request.in_chat_shape().members(),
            ));
        }
        refused.into_iter().sorted().dedup().map(str::to_owned).collect()
    }
}

fn family_of(model: &str) -> Option<String> {
    family::declared_or_known(model, None).unwrap_or_default()
}

/// Looks only among the providers that were named, so that the cases go to no company that the user did not choose.
async fn proposed_judge(baseline: &Hosted, candidates: &[Hosted]) -> Result<Hosted, Refusal> {
    let compared = || [baseline].into_iter().chain(candidates);
    let families = compared().filter_map(|hosted| family_of(&hosted.model)).unique().collect_vec();
    let mut ranked = Vec::new();
    for named in compared().unique_by(|hosted| hosted.dialect) {
        let (dialect, binding) = (named.dialect, Binding::new(named.dialect, &named.base_url())?);
        let may_judge = |model: &str| {
            let is_other = family_of(model).is_some_and(|family| !families.contains(&family));
            is_other && may_chat(model) && model_rules::shutdown_date(dialect, model).is_none()
        };
        let judges_among = |models: Option<Vec<String>>| {
            let priced = price_list::short_prompt_prices(&binding, models, Clock::default().now());
            priced.into_iter().filter(|(model, _)| may_judge(model)).collect_vec()
        };
        if judges_among(None).is_empty() {
            continue;
        }
        // The catalog keeps models that are long gone, so the provider says which it has now. Asking is free.
        let key = std::env::var(named.variable("API_KEY")).ok();
        let offered = provider::models_at(&binding, key, MODEL_LIST_TIMEOUT).await.map_err(|error| {
            let (provider, why) = (dialect.preset().label, error.reason.sentence());
            Refusal::invalid(format!("{provider} gave no list to choose a judge from: {why}. Name one: --judge MODEL."))
        })?;
        for (model, price) in judges_among(Some(offered)) {
            ranked.push((rank_as_judge(&price), Hosted { dialect, model }));
        }
    }
    let none = "The cases have no answer key, so a judge must compare the answers. It has to be of another family than \
                the models that it judges, and their providers offer none. Name one: --judge MODEL.";
    let best = ranked.into_iter().max_by_key(|(rank, hosted)| (*rank, hosted.model.clone()));
    best.map(|(_, hosted)| hosted).ok_or_else(|| Refusal::invalid(none))
}
