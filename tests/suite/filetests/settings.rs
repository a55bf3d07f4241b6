//! The target, options and passes that a file test asks for.

use std::str::FromStr;

use shoal_components::Modifiers;
use shoal_components::job::{FloatRules, Options};
use shoal_components::target::TargetDescription;
use shoal_targets::Target;

use super::setup::Setup;

/// What follows each directive.
#[derive(Default)]
pub struct Settings<'t> {
    pub passes: &'t str,
    pub target: &'t str,
    pub options: &'t str,
}

impl Settings<'_> {
    pub fn resolve(&self) -> Result<Setup, String> {
        let mut options = Options::default();
        for (name, value) in assignments(self.options) {
            match name {
                "strict_float" => options.floats = FloatRules::Strict,
                "fast_math" => options.floats = FloatRules::Fast,
                "max_registers" => options.max_registers = Some(parsed(value)?),
                _ => return Err(format!("unknown option `{name}`")),
            }
        }
        let (mut machine, mut target) = (Target::DEFAULT, TargetDescription::PLAIN);
        for (name, value) in assignments(self.target) {
            match name {
                "plain" => {}
                "float_modifiers" => target.float_modifiers = modifiers(value)?,
                "integer_modifiers" => target.integer_modifiers = modifiers(value)?,
                "saturate" => target.saturate = parsed(value)?,
                "result_factors" => {
                    target.result_factors = list(value).map(parsed).collect::<Result<Vec<_>, _>>()?.leak()
                }
                "indexed_array_words" => target.indexed_array_words = parsed(value)?,
                "select_cost_limit" => target.select_cost_limit = parsed(value)?,
                "unroll_limit" => target.unroll_limit = parsed(value)?,
                "hinted_unroll_limit" => target.hinted_unroll_limit = parsed(value)?,
                _ => {
                    let named = Target::named(name).ok_or(format!("unknown target or field `{name}`"))?;
                    target = named.description(&options);
                    machine = if named.is_machine() { named } else { machine };
                }
            }
        }
        let passes = list(self.passes).map(String::from).collect();
        Ok(Setup { target: machine, description: target, options, passes })
    }
}

/// A name alone stands for `name=true`.
fn assignments(words: &str) -> impl Iterator<Item = (&str, &str)> {
    words.split_whitespace().map(|word| word.split_once('=').unwrap_or((word, "true")))
}

fn list(items: &str) -> impl Iterator<Item = &str> {
    items.split([',', ' ']).filter(|item| !item.is_empty())
}

fn parsed<T: FromStr>(value: &str) -> Result<T, String> {
    value.parse().map_err(|_| format!("`{value}` does not fit its setting"))
}

fn modifiers(names: &str) -> Result<Modifiers, String> {
    list(names)
        .map(|name| Modifiers::from_name(&name.to_uppercase()).ok_or(format!("unknown modifier `{name}`")))
        .collect()
}
