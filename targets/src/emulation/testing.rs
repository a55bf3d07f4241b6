//! What the emulators' tests share.

use std::io::{Seek, Write};
use std::process::Command;

/// What an outside tool prints for some input, or nothing if it is not installed.
pub fn judge(tool: &str, arguments: &str, input: &[u8]) -> Option<Vec<u8>> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).and_then(|()| file.rewind()).unwrap();
    let Ok(output) = Command::new(tool).args(arguments.split(' ')).stdin(file).output() else {
        assert!(std::env::var_os("SHOAL_REQUIRE_JUDGES").is_none(), "{tool} is not installed");
        println!("skipped: {tool} is not installed");
        return None;
    };
    assert!(output.status.success(), "{tool}: {}", String::from_utf8_lossy(&output.stderr));
    Some(output.stdout)
}
