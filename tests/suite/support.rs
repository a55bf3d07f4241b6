//! Runs the `shoal` binary in a temporary folder, as a user would.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub const SHOAL: &str = env!("CARGO_BIN_EXE_shoal");

/// A row of statistics, by column.
pub type Row = BTreeMap<String, String>;

/// Each file below a folder, by its relative path with `/` between the names.
pub type Tree = BTreeMap<String, Vec<u8>>;

pub fn repository_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn repository_file(path: &str) -> Vec<u8> {
    fs::read(repository_path(path)).unwrap()
}

/// The SPIR-V of an example shader, such as `blur.comp`.
pub fn example(name: &str) -> Vec<u8> {
    repository_file(&format!("examples/shaders/{name}.spv"))
}

pub fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With the four example modules in `in/`.
    pub fn with_examples() -> Self {
        let folder = Self::new();
        for name in ["blur.comp", "lighting.frag", "mesh.vert", "reduce.comp"] {
            folder.write(&format!("in/{name}.spv"), example(name));
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn tree(&self, name: &str) -> Tree {
        let root = self.path(name);
        let files = walkdir::WalkDir::new(&root)
            .into_iter()
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file());
        let relative = |path: &Path| path.strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/");
        files.map(|entry| (relative(entry.path()), fs::read(entry.path()).unwrap())).collect()
    }

    pub fn rows(&self, name: &str) -> Vec<Row> {
        csv::Reader::from_path(self.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    /// `arguments` is split at spaces.
    pub fn command(&self, program: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).stdin(Stdio::null());
        command
    }

    /// Runs `shoal`, which must exit with `code`.
    #[track_caller]
    pub fn shoal(&self, arguments: &str, code: i32) -> Printed {
        Printed::expect(self.command(SHOAL, arguments).output().unwrap(), code)
    }

    /// Runs `shoal` with `--stats`, and returns the rows.
    #[track_caller]
    pub fn statistics(&self, arguments: &str, code: i32) -> Vec<Row> {
        self.shoal(&format!("{arguments} --stats stats.csv"), code);
        self.rows("stats.csv")
    }
}

pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Printed {
    #[track_caller]
    pub fn expect(output: Output, code: i32) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(output.status.code(), Some(code), "stdout:\n{stdout}\nstderr:\n{stderr}");
        Self { stdout, stderr }
    }

    #[track_caller]
    pub fn reports(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "{text:?} is not on standard output:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn complains(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "{text:?} is not on standard error:\n{}", self.stderr);
        self
    }
}

/// What an outside tool prints; `None` where it is not installed, unless the judges are required.
#[track_caller]
pub fn run_judge(folder: &Folder, tool: &str, arguments: &str) -> Option<String> {
    judged(&mut folder.command(tool, arguments))
}

/// As [`run_judge`], for arguments that have spaces.
#[track_caller]
pub fn judged(command: &mut Command) -> Option<String> {
    let Ok(output) = command.output() else {
        let tool = command.get_program().display();
        assert!(std::env::var_os("SHOAL_REQUIRE_JUDGES").is_none(), "{tool} is not installed");
        eprintln!("skipped: {tool} is not installed");
        return None;
    };
    Some(Printed::expect(output, 0).stdout)
}
