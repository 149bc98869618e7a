//! Model families: a judge never grades its own product line.

use super::connection::ModelBound;
use crate::{
    refusal::{Code, Refusal},
    require,
    text::{
        folded, {self},
    },
};

/// Lists each product line, and the words that its models' names start with.
const FAMILIES: [(&str, &[&str]); 15] = [
    ("gpt", &["gpt", "chatgpt", "codex", "o1", "o3", "o4"]),
    ("claude", &["claude"]),
    ("gemini", &["gemini"]),
    ("gemma", &["gemma"]),
    ("llama", &["llama", "codellama"]),
    ("mistral", &["mistral", "mixtral", "ministral", "magistral", "codestral", "devstral", "pixtral"]),
    ("deepseek", &["deepseek"]),
    ("qwen", &["qwen", "qwq"]),
    ("grok", &["grok"]),
    ("phi", &["phi"]),
    ("kimi", &["kimi"]),
    ("glm", &["glm"]),
    ("command", &["command"]),
    ("nova", &["nova"]),
    ("smollm", &["smollm"]),
];

/// Returns the family of a well-known model, whoever hosts it.
fn known(model: &str) -> Option<&'static str> {
    let name = model.rsplit('/').next()?.to_lowercase();
    name.split(|char: char| !char.is_ascii_alphanumeric()).find_map(|word| {
        let is_word =
            |start: &&str| word.strip_prefix(start).is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
        FAMILIES.iter().find(|(_, starts)| starts.iter().any(is_word)).map(|(family, _)| *family)
    })
}

/// Returns a declared family in the one spelling that the judge rule compares. Left empty, it is the model's known one.
pub fn declared_or_known(model: &str, declared: Option<&str>) -> Result<Option<String>, Refusal> {
    match declared.filter(|declared| !declared.trim().is_empty()) {
        Some(declared) => Ok(Some(text::name("family", declared)?.to_lowercase())),
        None => Ok(known(model).map(str::to_owned)),
    }
}

pub fn require_different(judge: &ModelBound, arm: &ModelBound) -> Result<(), Refusal> {
    let family = |bound: &ModelBound| {
        let detail =
            || format!("Declare the family of {} on its connection, so that no judge grades its own.", bound.model);
        bound.family.as_deref().map(folded).ok_or_else(|| Refusal::new(Code::ModelFamilyUnknown, detail()))
    };
    let detail = format!("{} and {} are of one family. Choose a judge from another.", judge.model, arm.model);
    require!(
        family(judge)? != family(arm)? && judge.model != arm.model,
        Refusal::new(Code::JudgeSameFamilyRefused, detail).at("scorer")
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn families_are_known_whoever_hosts_the_model() {
        let models = [
            ("gpt-4o-mini", "gpt"),
            ("o3-mini", "gpt"),
            ("ft:gpt-4o:acme::x1", "gpt"),
            ("anthropic/claude-haiku-4.5", "claude"),
            ("us.anthropic.claude-opus-5", "claude"),
            ("llama3.2:3b", "llama"),
            ("meta-llama/Meta-Llama-3.1-8B", "llama"),
            ("Qwen/Qwen3-32B", "qwen"),
            ("deepseek-r1-distill-llama-70b", "deepseek"),
        ];
        for (model, family) in models {
            assert_eq!(known(model), Some(family), "{model}");
        }
        for model in ["big-1", "philosopher-7b", "gpt/our-own", ""] {
            assert_eq!(known(model), None, "{model}");
        }
        assert_eq!(declared_or_known("gpt-4o", Some(" GPT ")), declared_or_known("gpt-4o", None));
    }
}
