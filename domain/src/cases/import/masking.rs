//! Says what personal data a file holds, and masks it when asked.

use super::{Import, Mapping, on_line};
use crate::{
    privacy::mask::{Found, Masker},
    refusal::Refusal,
    text::{counted, listed},
};

impl Import {
    pub fn with_masking(mut self, masker: &Masker, mapping: &Mapping) -> Result<Self, Refusal> {
        let masks = mapping.mask.unwrap_or(false);
        let (mut found, mut holding) = (Found::new(), 0);
        for (case, line) in self.cases.iter_mut().zip(&self.lines) {
            let (masked, in_case) = match masker.mask_checked(case) {
                Ok(Some(masked)) => masked,
                Err(refusal) if masks => return Err(on_line(*line, refusal)),
                _ => continue,
            };
            holding += 1;
            in_case.into_iter().for_each(|(kind, count)| *found.entry(kind).or_default() += count);
            if masks {
                *case = masked;
            }
        }
        self.has_personal_data = holding > 0;
        if self.has_personal_data {
            let found = listed(&found.into_iter().map(|(kind, count)| kind.counted(count)).collect::<Vec<_>>());
            let cases = counted(holding, "case");
            self.notices.push(match masks {
                true => format!("Placeholders replace {found} in {cases}. Names and street addresses are not caught."),
                false => {
                    format!("The file holds {found} in {cases}. Turn on “mask” to replace them with placeholders.")
                }
            });
        }
        Ok(self)
    }
}
