//! Walks an entry's JSON beside its [`rules`](super::rules), and names what no machine target does.

use std::borrow::Cow;
use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use shoal_components::Stage;
use shoal_components::pipeline_state::Refusal;

use super::ArchiveError;
use super::module::split_payload;
use super::rules::{EXTENSIONS, Rule};

/// Extension structures hold others only this deep.
const MAX_CHAIN_DEPTH: u32 = 4;
/// More findings than this are taken to concern every stage.
const MAX_FINDINGS: usize = 64;

/// The stages of a pipeline that a finding concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    All,
    Stage(Stage),
    /// By position among the pipeline's own stages.
    Position(usize),
}

impl Scope {
    pub fn includes(self, stage: Stage) -> bool {
        self == Self::All || self == Self::Stage(stage)
    }
}

/// The first refusal of each scope.
#[derive(Clone, Debug, Default)]
pub struct Findings(Vec<(Scope, Refusal)>);

impl Findings {
    pub fn of(payload: &[u8], rule: &Rule) -> Result<Self, ArchiveError> {
        let mut findings = Self::default();
        let walk =
            Walk { rule, name: "", scope: Scope::All, envelopes: 2, chain_depth: 0, findings: &mut findings };
        walk.deserialize(&mut serde_json::Deserializer::from_slice(split_payload(payload).0))?;
        Ok(findings)
    }

    pub fn first(&self, concerns: impl Fn(Scope) -> bool) -> Option<Refusal> {
        self.0.iter().find(|(scope, _)| concerns(*scope)).map(|(_, refusal)| refusal.clone())
    }
}

struct Walk<'w> {
    rule: &'w Rule,
    /// Of the member that is being read.
    name: &'w str,
    scope: Scope,
    /// How many objects still lie around the one that the rule is for: the document, and its map of hashes.
    envelopes: u32,
    chain_depth: u32,
    findings: &'w mut Findings,
}

impl Walk<'_> {
    fn inner<'i>(&'i mut self, rule: &'i Rule, name: &'i str) -> Walk<'i> {
        Walk {
            rule,
            name,
            scope: self.scope,
            envelopes: 0,
            chain_depth: self.chain_depth,
            findings: self.findings,
        }
    }

    #[cold]
    fn refuse(&mut self, feature: fmt::Arguments) {
        let findings = &mut self.findings.0;
        let scope = if findings.len() < MAX_FINDINGS { self.scope } else { Scope::All };
        if findings.iter().all(|known| known.0 != scope) {
            findings.push((scope, feature.to_string().into()));
        }
    }

    /// A structure's type may come after its other members, so it is read whole first.
    fn extension(&mut self, mut structure: Value) -> Result<(), serde_json::Error> {
        let kind = structure.as_object_mut().and_then(|members| members.remove("sType")).unwrap_or_default();
        match EXTENSIONS.iter().find(|row| kind == row.0).filter(|_| self.chain_depth < MAX_CHAIN_DEPTH) {
            Some((_, name, rule)) => {
                Walk { chain_depth: self.chain_depth + 1, ..self.inner(rule, name) }.deserialize(structure)
            }
            None => {
                self.refuse(format_args!("the extension structure of type {}", kind.as_u64().unwrap_or(0)));
                Ok(())
            }
        }
    }
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(mut self, deserializer: D) -> Result<(), D::Error> {
        match *self.rule {
            Rule::Only(stage, rule) => {
                Walk { rule, scope: Scope::Stage(stage), ..self }.deserialize(deserializer)
            }
            Rule::Refused => {
                let name = self.name;
                self.refuse(format_args!("{name}"));
                deserializer.deserialize_ignored_any(IgnoredAny).map(drop)
            }
            _ => deserializer.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "another value of `{}`", self.name)
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E: Error>(self, truth: bool) -> Result<(), E> {
        self.visit_u64(truth.into())
    }

    fn visit_u64<E: Error>(mut self, number: u64) -> Result<(), E> {
        match *self.rule {
            Rule::Flags(what, known) if number & !known != 0 => {
                self.refuse(format_args!("the {what} flags {:#x}", number & !known));
            }
            Rule::Values(what, known) if !known.iter().any(|range| range.contains(&number)) => {
                self.refuse(format_args!("{what} {number}"));
            }
            Rule::Off(what) if number != 0 => self.refuse(format_args!("{what}")),
            _ => {}
        }
        Ok(())
    }

    /// The rule applies to each element.
    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        let name = self.name;
        for position in 0.. {
            let element = match *self.rule {
                Rule::Chain => {
                    let structure = elements.next_element()?;
                    structure.map(|own| self.extension(own)).transpose().map_err(A::Error::custom)?
                }
                Rule::Stages(rule) => elements
                    .next_element_seed(Walk { scope: Scope::Position(position), ..self.inner(rule, name) })?,
                Rule::Identity(what) => elements.next_element::<u64>()?.map(|number| {
                    if number != position as u64 && number != u64::from(u32::MAX) {
                        self.refuse(format_args!("{what}"));
                    }
                }),
                _ => elements.next_element_seed(self.inner(self.rule, name))?,
            };
            if element.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some(Name(name)) = members.next_key()? {
            if let Some(envelopes) = self.envelopes.checked_sub(1) {
                members.next_value_seed(Walk { envelopes, ..self.inner(self.rule, &name) })?;
                continue;
            }
            let rule = match *self.rule {
                Rule::Members { honoured, inert, .. }
                    if honoured.contains(&&*name) || inert.contains(&&*name) =>
                {
                    None
                }
                Rule::Members { .. } if name == "pNext" => Some(&Rule::Chain),
                Rule::Members { judged, .. } if let Some(row) = judged.iter().find(|row| row.0 == name) => {
                    Some(&row.1)
                }
                _ => {
                    self.refuse(format_args!("the pipeline state `{name:.60}`"));
                    None
                }
            };
            match rule {
                Some(rule) => members.next_value_seed(self.inner(rule, &name))?,
                None => drop(members.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

#[derive(serde::Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);
