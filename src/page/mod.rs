//! A self-contained page, whose script builds it from embedded JSON.

use serde::Serialize;

/// Its style and its script follow those that all pages share.
pub struct Page {
    pub title: &'static str,
    pub style: &'static str,
    pub body: &'static str,
    pub script: &'static str,
}

impl Page {
    /// The script finds it as `data`.
    pub fn with(&self, data: &impl Serialize) -> String {
        // Without a `<`, nothing in the data can end its element.
        let data = serde_json::to_string(data).expect("a page has no map to refuse").replace('<', "\\u003c");
        format!(
            include_str!("shell.html"),
            title = self.title,
            style = [include_str!("shared.css"), self.style].concat(),
            body = self.body,
            data = data,
            script = [include_str!("shared.js"), self.script].concat(),
        )
    }
}
