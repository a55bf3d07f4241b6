//! Records the spans of the engine and the passes, for Perfetto and for `shoal bench`.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use serde::Serialize;
use tracing::Subscriber;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::error::{Error, Result};

/// A complete event of Chrome's trace format. Times are in microseconds.
#[derive(Clone, Serialize)]
pub struct Event {
    pub name: String,
    ph: char,
    ts: f64,
    #[serde(rename = "dur")]
    pub duration: f64,
    pid: u32,
    tid: u32,
}

#[derive(Clone)]
pub struct Recorder {
    start: Instant,
    events: Arc<Mutex<Vec<Event>>>,
}

impl Recorder {
    fn new() -> Self {
        Self { start: Instant::now(), events: Arc::default() }
    }

    pub fn for_all_threads() -> Result<Self> {
        let recorder = Self::new();
        let set =
            tracing::subscriber::set_global_default(tracing_subscriber::registry().with(recorder.clone()));
        set.map(|()| recorder).map_err(|_| Error::usage("--trace cannot be combined with -v"))
    }

    /// The events of `work`, which runs on this thread.
    pub fn record(work: impl FnOnce()) -> Vec<Event> {
        let recorder = Self::new();
        tracing::subscriber::with_default(tracing_subscriber::registry().with(recorder.clone()), work);
        recorder.take()
    }

    fn take(&self) -> Vec<Event> {
        std::mem::take(&mut self.events.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn to_json(&self) -> Vec<u8> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Trace {
            trace_events: Vec<Event>,
        }
        serde_json::to_vec(&Trace { trace_events: self.take() }).expect("events are plain data")
    }

    fn now(&self) -> f64 {
        self.start.elapsed().as_secs_f64() * 1e6
    }
}

impl Visit for Event {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "name" {
            value.clone_into(&mut self.name);
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn std::fmt::Debug) {}
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Recorder {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        static THREADS: AtomicU32 = AtomicU32::new(1);
        thread_local!(static THREAD: u32 = THREADS.fetch_add(1, Ordering::Relaxed));
        let name = attributes.metadata().name().to_owned();
        let mut event =
            Event { name, ph: 'X', ts: 0.0, duration: 0.0, pid: 1, tid: THREAD.with(|&number| number) };
        attributes.record(&mut event);
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(Event { ts: self.now(), ..event });
        }
    }

    fn on_exit(&self, id: &Id, context: Context<S>) {
        let end = self.now();
        if let Some(event) = context.span(id).and_then(|span| span.extensions_mut().remove::<Event>()) {
            self.events
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(Event { duration: end - event.ts, ..event });
        }
    }
}
