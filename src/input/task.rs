//! Reads a unit, on the thread that took it, and names the shaders in it.

use std::sync::Arc;

use ahash::AHashMap;
use shoal_components::job::{EntryPoint, Job, Options, Source};
use shoal_components::pipeline_state::PipelineState;
use shoal_components::{Failure, FailureKind, Stage};

use shoal_targets::Target;
use shoal_targets::link::{Survey, Surveyor, connect};

use super::output_names::label;
use super::{InputFile, Overrides, Part, Plan, Problem, Unit};
use crate::api::environment::Environment;
use crate::archive::{EntryId, PipelineStage, Reader};
use crate::output::console;
use crate::store::digest::{Digest, Fingerprint};

/// The surveys start afresh when there are this many.
const KEPT_SURVEYS: usize = 4096;

/// What the command line asks of every module.
#[derive(Debug, Default)]
pub struct Selection {
    /// One task for a whole module, as `opt` needs, rather than one for each entry point.
    pub whole_modules: bool,
    pub entry_point: Option<String>,
    pub environment: Option<Environment>,
    /// These override a pipeline's or a manifest's.
    pub specialization: Overrides,
    /// What a pipeline's stages are linked for, if they are.
    pub linking: Option<(Target, Options)>,
}

/// One row of the statistics to be.
#[derive(Debug)]
pub struct Task {
    pub label: Label,
    pub shader: Result<Shader, Problem>,
}

#[derive(Clone, Debug)]
pub struct Label {
    pub unit: Unit,
    /// As the statistics and diagnostics show it.
    pub name: String,
    /// What sets its output's name apart from those of the same file's other tasks.
    pub output_suffix: String,
    pub stage: Option<Stage>,
    /// An archived module's `VkShaderModuleCreateFlags`.
    pub module_flags: u32,
}

/// A job whose module may be yet to be read: a duplicate never needs it.
#[derive(Clone, Debug)]
pub struct Shader {
    code: Code,
    code_digest: Digest,
    entry: Option<EntryPoint>,
    state: Arc<PipelineState>,
    /// The other stage that it is to be linked with.
    partner: Option<Box<Shader>>,
}

#[derive(Clone, Debug)]
enum Code {
    Read(Source),
    Archived(EntryId),
}

impl Shader {
    /// Stands for the job, and for whatever `context` stands for.
    pub fn digest(&self, context: &Digest) -> Digest {
        let partner =
            self.partner.as_ref().map(|partner| (&partner.code_digest, &partner.entry, &partner.state));
        Digest::of(&(context, &self.code_digest, &self.entry, &self.state, partner))
    }
}

pub struct TaskReader<'a> {
    plan: &'a Plan,
    selection: &'a Selection,
    archives: Reader<'a>,
    fingerprint: Fingerprint,
    /// Many pipelines in a row may take their entry points from one module.
    last_module: Option<(EntryId, Source)>,
    surveyor: Option<Surveyor>,
    surveys: AHashMap<Digest, Option<Survey>>,
}

impl<'a> TaskReader<'a> {
    pub fn new(plan: &'a Plan, selection: &'a Selection) -> Self {
        Self {
            plan,
            selection,
            archives: Reader::new(&plan.inputs.archives),
            fingerprint: Fingerprint::Lasting,
            last_module: None,
            surveyor: None,
            surveys: AHashMap::default(),
        }
    }

    /// All readers of one plan must have the same.
    pub fn fingerprinting(self, fingerprint: Fingerprint) -> Self {
        Self { fingerprint, ..self }
    }

    /// The tasks of the plan's unit number `unit`. A pipeline without stages has none.
    pub fn tasks(&mut self, unit: usize) -> Vec<Task> {
        let unit = self.plan.units[unit];
        let file = self.plan.file(unit);
        let mut label =
            Label { unit, name: file_name(file), output_suffix: String::new(), stage: None, module_flags: 0 };
        if let Some(id) = self.plan.entry(unit) {
            let hash = self.plan.inputs.archives.entry(id).hash;
            label.name = format!("{}#{hash}", label.name);
            label.output_suffix = format!("{}{hash}", std::path::MAIN_SEPARATOR);
            return match unit.part {
                Part::Pipeline(_) => self.pipeline_tasks(label, id),
                _ => self.archived_module_tasks(label, id),
            };
        }
        if unit.part == Part::ArchiveEnd {
            return Vec::new();
        }
        let source = self.plan.damage(unit).map_or_else(|| file.read_source(), Err);
        self.module_tasks(label, source)
    }

    pub fn job(&mut self, mut shader: Shader) -> Result<Job, Problem> {
        if let Some(partner) = shader.partner.take()
            && let (Some(own), Some(other)) = (self.survey(&shader)?, self.survey(&partner)?)
        {
            let is_vertex = shader.entry.as_ref().is_some_and(|entry| entry.stage == Stage::Vertex);
            let link = if is_vertex { connect(&own, &other) } else { connect(&other, &own) };
            Arc::make_mut(&mut shader.state).link = Some(link);
        }
        let source = match shader.code {
            Code::Read(source) => source,
            Code::Archived(module) => self.named_module(module)?,
        };
        Ok(Job { source, entry: shader.entry, state: shader.state })
    }

    fn survey(&mut self, shader: &Shader) -> Result<Option<Survey>, Problem> {
        let (key, selection) = (shader.digest(&shader.code_digest), self.selection);
        if let Some((target, options)) =
            selection.linking.as_ref().filter(|_| !self.surveys.contains_key(&key))
        {
            if self.surveys.len() == KEPT_SURVEYS {
                self.surveys.clear();
            }
            let job = self.job(shader.clone())?;
            let surveyor = self.surveyor.get_or_insert_with(|| Surveyor::new(*target, options));
            self.surveys.insert(key, surveyor.survey(&job));
        }
        Ok(self.surveys.get(&key).cloned().flatten())
    }

    fn archived_module_tasks(&mut self, mut label: Label, id: EntryId) -> Vec<Task> {
        let source = self.archives.module(id).map_err(Problem::from).map(|module| {
            label.module_flags = module.flags;
            Source::Spirv(module.words.into())
        });
        // A pipeline may have the same hash.
        label.output_suffix.push_str(".module");
        self.module_tasks(label, source)
    }

    fn module_tasks(&self, label: Label, source: Result<Source, Problem>) -> Vec<Task> {
        let found = source.and_then(|source| Ok((self.entry_points(&source)?, source)));
        let (entries, source) = match found {
            Ok(found) => found,
            Err(problem) => return vec![Task { label, shader: Err(problem) }],
        };
        self.selection.specialization.meet(&source);
        if let (Some(variant), Part::WholeFile) = (&self.plan.file(label.unit).variant, label.unit.part) {
            let own = Overrides::new(&variant.specialization);
            own.meet(&source);
            for id in own.unmet() {
                console::warning(format_args!(
                    "{}: the manifest sets constant {id}, which it lacks",
                    label.name
                ));
            }
        }
        let state = self.overridden(label.unit, PipelineState::default());
        let code_digest = self.fingerprint.of(&source);
        let task = |label, entry| {
            let code = Code::Read(source.clone());
            Task {
                label,
                shader: Ok(Shader { code, code_digest, entry, state: state.clone(), partner: None }),
            }
        };
        if entries.is_empty() {
            return vec![task(label, None)];
        }
        let wanted = match self.wanted_entry_point(&label, &entries) {
            Ok(wanted) => wanted,
            Err(problem) => return vec![Task { label, shader: Err(problem) }],
        };
        let labels = entry_point_labels(label, &entries);
        let chosen = labels
            .into_iter()
            .zip(entries)
            .filter(|(_, entry)| wanted.is_none_or(|wanted| entry.name == *wanted));
        chosen.map(|(label, entry)| task(label, Some(entry))).collect()
    }

    /// None if the source is to be taken whole.
    fn entry_points(&self, source: &Source) -> Result<Vec<EntryPoint>, Failure> {
        let words = match source {
            Source::Spirv(words) => words,
            Source::Text(text) => return Ok(vec![shoal_components::text::entry_point(text)]),
        };
        self.selection.environment.map_or(Ok(()), |environment| environment.admit(words))?;
        if self.selection.whole_modules { Ok(Vec::new()) } else { shoal_targets::spirv::entry_points(words) }
    }

    /// The name that the manifest or `--entry` asks for, which one of `entries` has.
    fn wanted_entry_point(
        &self,
        label: &Label,
        entries: &[EntryPoint],
    ) -> Result<Option<&'a String>, Problem> {
        let variant = self.plan.file(label.unit).variant.as_deref();
        let listed = variant.and_then(|variant| variant.entry_point.as_ref());
        let given = self.selection.entry_point.as_ref();
        if let Some(given) = given.filter(|&given| listed.is_some_and(|listed| listed != given)) {
            let cause = format!("the manifest takes another entry point than {given}");
            return Err(Problem::from(Failure::new(FailureKind::Skipped, cause)).unrecognised());
        }
        match listed.or(given) {
            Some(wanted) if entries.iter().all(|entry| entry.name != *wanted) => {
                Err(self.missing_entry_point(label, wanted, entries))
            }
            wanted => Ok(wanted),
        }
    }

    /// It is a failure in a file given by name, while in a folder or archive `--entry` only selects.
    fn missing_entry_point(&self, label: &Label, wanted: &str, entries: &[EntryPoint]) -> Problem {
        let is_named = label.unit.part == Part::WholeFile && self.plan.file(label.unit).depth == 0;
        let kind = if is_named { FailureKind::Invalid } else { FailureKind::Skipped };
        let names: Vec<&str> = entries.iter().take(8).map(|entry| entry.name.as_str()).collect();
        let failure = Failure::new(kind, format!("no entry point is named {wanted}"));
        Problem::from(failure.at(format!("it has {}", names.join(", ")))).unrecognised()
    }

    fn pipeline_tasks(&mut self, label: Label, id: EntryId) -> Vec<Task> {
        let stages = match self.archives.pipeline_stages(id) {
            Ok(stages) => stages,
            Err(error) => return vec![Task { label, shader: Err(error.into()) }],
        };
        let mut stage_counts = StageCounts::default();
        let mut task = |(stage, resolved): (Option<Stage>, Result<PipelineStage, _>)| {
            let label = stage.map_or_else(|| label.clone(), |stage| stage_counts.label(&label, stage));
            let shader =
                resolved.map_err(Problem::from).and_then(|resolved| self.stage_shader(&label, resolved));
            Task { label, shader }
        };
        let mut tasks: Vec<Task> = stages.into_iter().map(&mut task).collect();
        let has = |stage| tasks.iter().any(|task| task.label.stage == Some(stage));
        if self.selection.linking.is_some()
            && has(Stage::Vertex)
            && has(Stage::Fragment)
            && let [Task { shader: Ok(first), .. }, Task { shader: Ok(second), .. }] = &mut tasks[..]
        {
            (first.partner, second.partner) = (Some(second.clone().into()), Some(first.clone().into()));
        }
        for Task { label, shader } in &mut tasks {
            if let Ok(Shader { entry: Some(entry), .. }) = shader
                && let Err(problem) = self.wanted_entry_point(label, std::slice::from_ref(entry))
            {
                *shader = Err(problem);
            }
        }
        tasks
    }

    fn stage_shader(&mut self, label: &Label, resolved: PipelineStage) -> Result<Shader, Problem> {
        let entry = EntryPoint { name: resolved.entry_point, stage: label.stage.unwrap_or_default() };
        let mut state = resolved.state;
        if self.selection.linking.is_none() {
            (state.link, state.attachments) = (None, None);
        }
        let known_digest = self.plan.module_digest(resolved.module);
        let (code, code_digest) = match known_digest.get() {
            Some(&digest) => (Code::Archived(resolved.module), digest),
            None => {
                let source = self.named_module(resolved.module)?;
                self.selection.specialization.meet(&source);
                let digest = *known_digest.get_or_init(|| self.fingerprint.of(&source));
                (Code::Read(source), digest)
            }
        };
        Ok(Shader {
            code,
            code_digest,
            entry: Some(entry),
            state: self.overridden(label.unit, state),
            partner: None,
        })
    }

    fn named_module(&mut self, id: EntryId) -> Result<Source, Problem> {
        if let Some((_, source)) = self.last_module.as_ref().filter(|(last, _)| *last == id) {
            return Ok(source.clone());
        }
        let entry = self.plan.inputs.archives.entry(id);
        let module = self.archives.module(id).map_err(|error| error.in_reference(entry.tag, entry.hash))?;
        Ok(self.last_module.insert((id, Source::Spirv(module.words.into()))).1.clone())
    }

    fn overridden(&self, unit: Unit, mut state: PipelineState) -> Arc<PipelineState> {
        if let Some(variant) = &self.plan.file(unit).variant {
            state.specialization.extend_from_slice(&variant.specialization);
        }
        state.specialization.extend_from_slice(self.selection.specialization.values());
        Arc::new(state)
    }
}

fn file_name(file: &InputFile) -> String {
    let path = file.path.to_string_lossy();
    match file.variant.as_ref().and_then(|variant| variant.name.as_ref()) {
        Some(variant) => format!("{path}@{variant}"),
        None => path.into_owned(),
    }
}

fn entry_point_labels(module: Label, entries: &[EntryPoint]) -> Vec<Label> {
    if module.unit.part != Part::WholeFile {
        let mut stage_counts = StageCounts::default();
        return entries.iter().map(|entry| stage_counts.label(&module, entry.stage)).collect();
    }
    if let [only] = entries {
        return vec![Label { stage: Some(only.stage), ..module }];
    }
    let mut name_counts: AHashMap<&str, u32> = AHashMap::default();
    for entry in entries {
        *name_counts.entry(&entry.name).or_default() += 1;
    }
    let mut suffix_counts: AHashMap<String, u32> = AHashMap::default();
    let entry_label = |entry: &EntryPoint| {
        // Entry points of different stages may share a name.
        let stage =
            if name_counts[entry.name.as_str()] > 1 { format!(".{}", entry.stage) } else { String::new() };
        let suffix = format!("#{}{stage}", label(&entry.name));
        let count = suffix_counts.entry(suffix.to_ascii_lowercase()).or_default();
        *count += 1;
        let output_suffix = if *count > 1 { format!("{suffix}~{count}") } else { suffix };
        let name = format!("{}#{}{stage}", module.name, entry.name);
        Label { name, output_suffix, stage: Some(entry.stage), ..module }
    };
    entries.iter().map(entry_label).collect()
}

/// Numbers the second and later shaders of one stage, as ray tracing pipelines have them.
#[derive(Default)]
struct StageCounts([u32; Stage::Kernel as usize + 1]);

impl StageCounts {
    fn label(&mut self, whole: &Label, stage: Stage) -> Label {
        let count = &mut self.0[stage as usize];
        *count += 1;
        let number = if *count > 1 { format!(".{count}") } else { String::new() };
        let extended = |text: &str| [text, ".", stage.name(), &number].concat();
        Label {
            name: extended(&whole.name),
            output_suffix: extended(&whole.output_suffix),
            stage: Some(stage),
            ..*whole
        }
    }
}
