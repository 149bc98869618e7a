//! Token counts that a tool logged apart from the reply, under any of their names.

use serde_json::Value;

use super::entry::first_text;
use crate::{cases::import::path, money::pricing::Usage, text::grouped};

const INPUT: &str = "input input_tokens prompt_tokens";
const OUTPUT: &str = "output output_tokens completion_tokens";
const TOTAL: &str = "total total_tokens tokens";
const CACHE_READ: &str = "input_cached_tokens input_cache_read cache_read.input_tokens prompt_cached_tokens \
                          prompt_cache_read_tokens input_token_details.cache_read input_tokens_details.cached_tokens \
                          prompt_tokens_details.cached_tokens cache_read_input_tokens";
const CACHE_WRITE: &str = "input_cache_creation cache_creation.input_tokens cache_write.input_tokens \
                           prompt_cache_creation_tokens prompt_cache_write_tokens input_token_details.cache_creation \
                           cache_creation_input_tokens prompt_tokens_details.cache_write_tokens \
                           input_tokens_details.cache_write_tokens";
const REASONING: &str = "output_reasoning_tokens output_reasoning reasoning.output_tokens completion_reasoning_tokens \
                         output_token_details.reasoning completion_tokens_details.reasoning_tokens \
                         output_tokens_details.reasoning_tokens reasoning_tokens";
/// Under these names, Anthropic counts cached tokens beside the input and not within it.
const COUNTED_APART: &str = "cache_read_input_tokens cache_creation_input_tokens";

/// Tools differ in whether cached and reasoning tokens are part of the input and the output. The total tells, and
/// counts that do not add up to it either way are no usage at all.
pub(super) fn read(record: &Value, at: &str) -> Option<Usage> {
    let count = |names: &str| {
        // In the record itself, `input` and `output` are what was said.
        let mut names = names.split_whitespace().filter(|name| !at.is_empty() || name.contains('_'));
        names.find_map(|name| whole_number(&first_text(record, &path::joined(at, name))?))
    };
    // A tool that was told nothing logs zeros.
    let (input, output) = (count(INPUT).filter(|input| *input > 0)?, count(OUTPUT)?);
    let [cache_read, cache_write, reasoning] =
        [CACHE_READ, CACHE_WRITE, REASONING].map(|names| count(names).unwrap_or(0));
    let cached = cache_read.checked_add(cache_write)?;
    let beyond = match count(TOTAL) {
        Some(total) => total.checked_sub(input.checked_add(output)?)?,
        None => count(COUNTED_APART).map_or(0, |_| cached),
    };
    let (input, output) = match beyond {
        0 => (input.checked_sub(cached)?, output),
        _ if beyond == cached => (input, output),
        _ if Some(beyond) == cached.checked_add(reasoning) => (input, output + reasoning),
        _ => return None,
    };
    (output > 0).then_some(Usage { input, cache_read, cache_write, cache_write_long: 0, output, reasoning })
}

/// A data frame writes whole numbers with a point, and a spreadsheet groups their thousands.
fn whole_number(written: &str) -> Option<u32> {
    let written = written.trim().trim_end_matches(".0");
    let number = written.replace(',', "").parse().ok()?;
    (!written.contains(',') || grouped(number) == written).then_some(number)
}
