//! What Shoal prints or writes, it reads back as the same shader.

use shoal_components::job::{Job, ModuleOptions, Options};
use shoal_components::text;
use shoal_targets::{Target, Worker};

use crate::route::Route;
use crate::validation::is_valid_for_vulkan;
use crate::{Verdict, spirv_job, text_job, to_words};

pub fn printed(route: Route, job: &Job) -> Result<String, String> {
    route
        .with_worker(|worker| worker.inspect(job, |ir, _| text::print(ir)))
        .map_err(|failure| failure.to_string())
}

fn same_text(expected: &str, found: &str) -> Verdict {
    match expected.lines().zip(found.lines()).find(|(expected, found)| expected != found) {
        Some((expected, found)) => Err(format!("`{expected}` came back as `{found}`")),
        None if expected.len() != found.len() => Err("the text came back in another length".into()),
        None => Ok(()),
    }
}

/// Reading orders the blocks, so the text may change once. From then on it stays the same.
pub fn through_text(route: Route, job: &Job) -> Verdict {
    let first = printed(route, job)?;
    let second = printed(Route::IR, &text_job(&first))?;
    if route == Route::IR {
        return same_text(&first, &second);
    }
    same_text(&second, &printed(Route::IR, &text_job(&second))?)
}

/// The code is valid, and the same, after writing it unoptimised.
pub fn through_spirv(job: &Job) -> Verdict {
    let module = ModuleOptions { keep_code: true, compact_ids: true, ..ModuleOptions::default() };
    let outcome = Worker::new(Target::SPIRV, &Options { module, ..Options::default() })
        .run(std::slice::from_ref(job))
        .remove(0);
    outcome.failure.map_or(Ok(()), |failure| Err(failure.to_string()))?;
    is_valid_for_vulkan(&to_words(&outcome.product.bytes))?;
    // Unused globals may go and named types move, so only opcodes are compared.
    let opcodes = |job: &Job| {
        let text = printed(Route::IR, job)?;
        let code = text.lines().filter(|line| line.starts_with(' '));
        Ok::<_, String>(
            code.filter_map(|line| line.rsplit(" = ").next()?.split_whitespace().next())
                .collect::<Vec<_>>()
                .join("\n"),
        )
    };
    same_text(&opcodes(job)?, &opcodes(&spirv_job(&to_words(&outcome.product.bytes)))?)
}
