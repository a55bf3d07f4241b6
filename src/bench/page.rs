//! A measurement as a table, and as a page with plots. Neither holds any text from the input.

use std::fmt::{self, Display, Formatter};

use super::Measurement;
use super::host::Host;
use crate::output::console::printable;

const MIB: f64 = 1024.0 * 1024.0;

fn headline(measurement: &Measurement) -> String {
    let (version, Host { cpu, cores, system }) = (measurement.version, &measurement.host);
    let host = printable(&format!("shoal {version} on {cpu} ({cores} cores), {system}"));
    let Measurement { target, shaders, failed, skipped, input_bytes, instructions, repeats, .. } =
        measurement;
    let megabytes = *input_bytes as f64 / 1e6;
    format!(
        "{host}\n{target}: {shaders} shaders ({failed} failed, {skipped} skipped), {megabytes:.1} MB in, {instructions} instructions out, median of {repeats}"
    )
}

fn escaped(text: impl Display) -> String {
    text.to_string().replace('&', "&amp;").replace('<', "&lt;")
}

pub struct Table<'a>(pub &'a Measurement);

impl Display for Table<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "{}\n", headline(self.0))?;
        writeln!(out, "threads   seconds   shaders/s  instructions/s     MB/s  speed-up  spread  peak MiB")?;
        for run in &self.0.runs {
            write!(
                out,
                "{:7} {:9.4} {:11.0} {:15.0}",
                run.threads, run.seconds, run.shaders_per_second, run.instructions_per_second
            )?;
            let memory = run.peak_memory_bytes as f64 / MIB;
            writeln!(
                out,
                " {:8.1} {:9.2} {:6.1}% {memory:9.1}",
                run.bytes_per_second / 1e6,
                run.speedup,
                100.0 * run.spread
            )?;
        }
        writeln!(out, "\npass                         ms   share")?;
        for pass in &self.0.passes {
            writeln!(out, "{:22} {:8.2} {:6.1}%", pass.name, 1e3 * pass.seconds, 100.0 * pass.share)?;
        }
        writeln!(out, "\nchecksum {}\nscore    {:.0}", self.0.checksum, self.0.score)
    }
}

pub struct Page<'a>(pub &'a Measurement);

impl Display for Page<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(
            "<!doctype html>\n<html lang=en><meta charset=utf-8><title>shoal bench</title>\n<style>\
             :root{color-scheme:light dark}body{font:15px system-ui;max-width:48em;margin:2em auto;padding:0 1em}\
             svg{width:100%;fill:currentColor;font-size:13px}.data{fill:#2a7ab0;stroke:#2a7ab0}\
             .guide{stroke:#888;stroke-dasharray:4}pre{overflow:auto}</style>\n<h1>shoal bench</h1>\n",
        )?;
        writeln!(
            out,
            "<h2>Score: {:.0}</h2>\n<p>{}",
            self.0.score,
            escaped(headline(self.0)).replace('\n', "<br>")
        )?;
        self.speedups(out)?;
        self.passes(out)?;
        writeln!(out, "<h2>Figures</h2>\n<pre>{}</pre></html>", escaped(Table(self.0)))
    }
}

impl Page<'_> {
    fn speedups(&self, out: &mut Formatter) -> fmt::Result {
        let most = self.0.runs.iter().map(|run| run.speedup.max(run.threads as f64)).fold(1.0, f64::max);
        let point =
            |threads: f64, speedup: f64| (20.0 + 620.0 * threads / most, 280.0 - 255.0 * speedup / most);
        writeln!(
            out,
            "<h2>Speed-up by threads</h2>\n<p>The dashed line is perfect scaling.\n<svg viewBox='0 0 720 310' role=img>"
        )?;
        writeln!(
            out,
            "<path d='M20 25V280H640' fill=none stroke=#888 /><path class=guide d='M20 280L640 25' />"
        )?;
        let mut previous = None;
        for run in &self.0.runs {
            let (x, y) = point(run.threads as f64, run.speedup);
            let (from_x, from_y) = previous.replace((x, y)).unwrap_or((x, y));
            writeln!(
                out,
                "<path class=data stroke-width=2 d='M{from_x:.1} {from_y:.1}L{x:.1} {y:.1}' /><circle class=data cx={x:.1} cy={y:.1} r=4 />"
            )?;
            writeln!(out, "<text x={:.1} y={:.1}>{:.2}×</text>", x + 8.0, y + 14.0, run.speedup)?;
            writeln!(out, "<text x={x:.1} y=300 text-anchor=middle>{}</text>", run.threads)?;
        }
        writeln!(out, "</svg>")
    }

    fn passes(&self, out: &mut Formatter) -> fmt::Result {
        let longest = self.0.passes.iter().map(|pass| pass.share).fold(f64::MIN_POSITIVE, f64::max);
        writeln!(
            out,
            "<h2>Time by pass</h2>\n<svg viewBox='0 0 720 {}' role=img>",
            20 * self.0.passes.len()
        )?;
        for (top, pass) in (0..).step_by(20).zip(&self.0.passes) {
            let (width, baseline) = (500.0 * pass.share / longest, top + 13);
            writeln!(
                out,
                "<text x=140 y={baseline} text-anchor=end>{}</text><rect class=data x=150 y={} height=14 width={width:.1} />",
                pass.name,
                top + 2
            )?;
            writeln!(out, "<text x={:.1} y={baseline}>{:.1}%</text>", 156.0 + width, 100.0 * pass.share)?;
        }
        writeln!(out, "</svg>")
    }
}
