//! Runs a property over many seeds, and saves one small failing module for each kind of failure.
//!
//!     hunt programs FIRST_SEED COUNT FOLDER
//!     hunt plain FIRST_SEED COUNT FOLDER
//!     hunt damage FIRST_SEED COUNT FOLDER MODULE.spv...
//!     hunt write FIRST_SEED COUNT FOLDER

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use quickcheck::Arbitrary;
use shoal_properties::agreement::{Judges, Trial};
use shoal_properties::generator::{generate, generate_plain};
use shoal_properties::route::Route;
use shoal_properties::{Choices, Verdict, damage, spirv_job, to_bytes, to_words};

/// How many simpler programs one failure may try, unless the environment variable of this name says.
const SHRINK_ATTEMPTS: usize = 600;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [mode, first, count, folder, paths @ ..] = &arguments[..] else {
        return Err("usage: hunt programs|plain|damage|write FIRST_SEED COUNT FOLDER [MODULE.spv...]".into());
    };
    let (first, count): (u64, u64) = (first.parse()?, count.parse()?);
    let attempts = std::env::var("SHRINK_ATTEMPTS").map_or(Ok(SHRINK_ATTEMPTS), |count| count.parse())?;
    let modules: Vec<_> = paths
        .iter()
        .map(|path| std::fs::read(path).map(|bytes| to_words(&bytes)))
        .collect::<Result<_, _>>()?;
    std::fs::create_dir_all(folder)?;
    std::panic::set_hook(Box::new(|panic| eprintln!("{panic}")));
    let mut kinds = BTreeMap::<String, u32>::new();
    for seed in first..first + count {
        let mut choices = Choices::from_seed(seed);
        let path = Path::new(folder).join(format!("{seed}.spv"));
        let routes = Route::all_for(&choices);
        let (mut words, verdict) = match (mode.as_str(), &modules[..]) {
            ("programs", _) => (Vec::new(), agrees(&choices, &routes)),
            ("plain", _) => {
                let (words, routes) =
                    (generate_plain(&choices), routes.iter().copied().filter(|route| route.is_older()));
                let mut routes = routes.chain([Route::older(&choices)]);
                let verdict =
                    Trial::new(&words).and_then(|trial| routes.try_for_each(|route| trial.on(route)));
                (words, verdict)
            }
            ("damage", [_, ..]) => {
                let words = damage::damaged(&modules[seed as usize % modules.len()], &mut choices);
                let verdict = damage::is_survived(&spirv_job(&words)).map(drop);
                (words, verdict)
            }
            ("write", _) => (Vec::new(), Ok(std::fs::write(&path, to_bytes(&generate(&choices)))?)),
            _ => return Err("unknown mode, or no module to damage".into()),
        };
        let Err(mut message) = verdict else { continue };
        eprintln!("seed {seed}: {}", kind(&message));
        let seen = kinds.entry(kind(&message)).or_default();
        *seen += 1;
        if *seen > 1 {
            continue;
        } else if mode == "programs" && attempts == 0 {
            words = generate(&choices);
        } else if mode == "programs" {
            let route = routes.into_iter().find(|&route| agrees(&choices, &[route]).is_err());
            let route = route.expect("a failure repeats");
            words = generate(&shrink(choices, route, attempts, &mut message));
            message = Trial::new(&words).and_then(|trial| trial.blaming(route)).err().unwrap_or(message);
        }
        std::fs::write(&path, to_bytes(&words))?;
        println!("{}: {message}", path.display());
    }
    kinds.iter().for_each(|(kind, count)| println!("{count:6} {kind}"));
    println!("{} of {count} failed", kinds.values().sum::<u32>());
    Ok(if kinds.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn agrees(choices: &Choices, routes: &[Route]) -> Verdict {
    let trial = Trial::judged_by(&generate(choices), Judges::All)?;
    routes.iter().try_for_each(|&route| trial.on(route))
}

/// A message without its numbers and its details.
fn kind(message: &str) -> String {
    let general = message.split(['(', '{', '\n']).next().unwrap_or_default();
    general
        .split(' ')
        .filter(|word| !word.contains(|sign: char| sign.is_ascii_digit()) || word.starts_with('G'))
        .collect::<Vec<_>>()
        .join(" ")
}

fn shrink(mut choices: Choices, route: Route, attempts: usize, message: &mut String) -> Choices {
    let mut place = 0;
    // After a success, start again with somewhat larger cuts.
    for _ in 0..attempts {
        let Some(simpler) = choices.shrink().nth(place) else { break };
        match agrees(&simpler, &[route]) {
            Err(found) if kind(&found) == kind(message) => {
                (choices, *message, place) = (simpler, found, place / 2)
            }
            _ => place += 1,
        }
    }
    choices
}
