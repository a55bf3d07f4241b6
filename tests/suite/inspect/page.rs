//! The pages in headless Chromium. A script behind the page's own acts as a user, and reports what it sees.

use serde_json::{Value, json};

use super::{folder, number};
use crate::support::{Folder, judged};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --window-size=1400,900 --dump-dom";

const PRELUDE: &str = "const all = (selector) => [...document.querySelectorAll(selector)];
    const texts = (selector) => all(selector).map((each) => each.textContent);
    const click = (selector, text) => all(selector).find((each) => each.textContent.includes(text))
        .dispatchEvent(new MouseEvent('click', { bubbles: true }));";

/// What `script` returns on the page that `command` writes.
fn browse(folder: &Folder, command: &str, script: &str) -> Option<Value> {
    folder.shoal(&format!("{command} --html page.html"), 0);
    let page = String::from_utf8(folder.read("page.html")).unwrap();
    let user = format!(
        "<script>{{ {PRELUDE} let seen; try {{ seen = (() => {{ {script} }})(); }} catch (error) {{ seen = String(error); }}
        document.body.textContent = 'SEEN' + encodeURIComponent(JSON.stringify(seen)) + 'SEEN'; }}</script>"
    );
    folder.write("used.html", page + &user);
    let mut browser = folder.command("chromium", FLAGS);
    browser
        .arg("--host-resolver-rules=MAP * ~NOTFOUND")
        .arg(format!("--user-data-dir={}", folder.path("profile").display()));
    // As root, Chromium starts only without its sandbox.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.path("used.html").metadata().unwrap()) == 0 {
        browser.arg("--no-sandbox");
    }
    let document = judged(browser.arg(folder.path("used.html")))?;
    let mut pieces = document.split("SEEN").nth(1).unwrap().split('%');
    let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend(&piece.as_bytes()[2..]);
    }
    let seen: Value = serde_json::from_slice(&bytes).unwrap();
    assert!(seen.is_object(), "{seen}");
    Some(seen)
}

#[test]
fn source_and_assembly_are_linked_both_ways_and_the_source_stays_text() {
    let script = "const seen = { first: texts('#source .chosen .code'), itsCode: texts('#assembly .chosen .code') };
        seen.loops = texts('#assembly .badge.loop');
        seen.backEdges = all('#graph path.back')[0].getAttribute('d').split('M').length - 1;
        click('#cards tr', 'planted.comp:11');
        seen.loaded = texts('#assembly .chosen .vmem');
        seen.hostile = texts('#source .code').find((text) => text.includes('onerror'));
        click('#peak', '');
        click('#assembly .row', 'v_fract_f32');
        seen.back = texts('#source .chosen .number-of-line');
        all('#graph g').findLast((block) => block.textContent.includes('× 500')).dispatchEvent(new MouseEvent('click'));
        seen.inLoop = texts('#source .chosen .number-of-line');
        const strip = all('#strip')[0];
        seen.isDrawn = strip.getContext('2d').getImageData(0, 0, strip.width, strip.height).data.some(Boolean);
        return { ...seen, images: all('img').length, title: document.title, fetched: performance.getEntriesByType('resource').length };";
    let Some(seen) = browse(&folder(), "inspect planted.spv", script) else { return };
    assert!(seen["first"][0].as_str().unwrap().contains("angle = sin(angle)"), "{seen}");
    assert!(
        seen["itsCode"].to_string().contains("v_sin_f32") && seen["inLoop"].to_string().contains("18"),
        "{seen}"
    );
    assert_eq!((&seen["loops"], &seen["backEdges"]), (&json!(["loop × 500"]), &json!(1)));
    assert_eq!(seen["loaded"], json!(["buffer_load_dword"]));
    assert!(seen["back"].to_string().contains("\"5\"") && seen["isDrawn"] == true, "{seen}");
    let hostile = "// </script><img src=x onerror=\"document.title='broken'\"> &amp; <!--";
    assert!(seen["hostile"].as_str().unwrap().ends_with(hostile), "{seen}");
    assert!(
        seen["images"] == 0 && seen["fetched"] == 0 && seen["title"] == "planted.spv on gfx900",
        "{seen}"
    );
}

#[test]
fn a_long_shader_has_only_the_rows_in_view() {
    let script = "const list = all('#assembly')[0];
        list.scrollTop = list.scrollHeight;
        list.dispatchEvent(new Event('scroll'));
        return { count: data.shader.instructions.length, rows: all('.row').length, last: texts('#assembly .code').at(-1) };";
    let Some(seen) = browse(&folder(), "inspect long.spv", script) else { return };
    assert!(
        number(&seen["count"]) > 20_000 && number(&seen["rows"]) < 150 && seen["last"] == "  s_endpgm",
        "{seen}"
    );
}

#[test]
fn without_lines_the_page_links_blocks() {
    let script = "return { hint: texts('.hint')[0], block: texts('#source .chosen'), code: texts('#assembly .chosen') };";
    let Some(seen) = browse(&folder(), "inspect planted-plain.spv --target gen9", script) else { return };
    assert!(
        seen["hint"].as_str().unwrap().contains("glslc -g") && seen["code"].to_string().contains("math."),
        "{seen}"
    );
}

#[test]
fn the_report_clips_no_change_and_sums_no_width() {
    let folder = Folder::new();
    let file = |cycles: u32| format!("name,cycles,simd_width\na,{cycles},64\nb,7,64\n");
    folder.write("old.csv", file(130_000));
    folder.write("new.csv", file(4_000_000_000));
    let script =
        "const clipped = all('#shaders td.number').filter((cell) => cell.scrollWidth > cell.clientWidth);
        return { clipped: clipped.length, changes: texts('#shaders small'), totals: texts('#overview td') };";
    let Some(seen) = browse(&folder, "report old.csv new.csv", script) else { return };
    assert!(seen["clipped"] == 0 && seen["changes"] == json!(["+3076823.1%"]), "{seen}");
    assert!(seen["totals"].to_string().contains("\"simd_width (mean)\",\"64\",\"64\""), "{seen}");
}
