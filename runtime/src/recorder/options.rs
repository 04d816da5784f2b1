//! What a recording takes in, and where it goes.

use std::io;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use super::EventKind;
use super::event::KINDS;

const DEFAULT_WAIT: Duration = Duration::from_millis(20);
const PROFILE_WAIT: Duration = Duration::from_millis(10);
const LEAST_PERIOD: Duration = Duration::from_millis(1);

/// The settings of a [`Recording`](super::Recording).
///
/// By default it has waits of 20 ms and more, a sample each 20 ms, and every collection, safepoint
/// and revocation. The starts, ends, runs and wakes of virtual threads are left out.
///
/// It can be parsed from `key=value` pairs with commas between them: see [`set`](Self::set).
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(super) name: Option<String>,
    pub(super) file: Option<PathBuf>,
    pub(super) timeline: Option<PathBuf>,
    pub(super) duration: Option<Duration>,
    max_size: Option<u64>,
    max_age: Option<Duration>,
    pub(super) sample_period: Duration,
    pub(super) chunk_period: Duration,
    pub(super) buffer_bytes: usize,
    enabled: [Option<bool>; KINDS],
    thresholds: [Option<Duration>; KINDS],
    /// What holds for the kinds that the two above say nothing of.
    all: bool,
    least_wait: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            name: None,
            file: None,
            timeline: None,
            duration: None,
            max_size: None,
            max_age: None,
            sample_period: DEFAULT_WAIT,
            chunk_period: Duration::from_secs(1),
            buffer_bytes: 16 << 20,
            enabled: [None; KINDS],
            thresholds: [None; KINDS],
            all: false,
            least_wait: DEFAULT_WAIT,
        }
    }
}

impl Options {
    /// The defaults. With no [`file`](Self::file), a recording goes to a temporary one, and is seen
    /// only through [`dump`](super::Recording::dump).
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the recording.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Writes the recording to `path` as it goes, in place of any file that is there.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.file = Some(path.into());
        self
    }

    /// Also writes a timeline to `path`, which Perfetto opens. It turns runs and wakes on.
    pub fn timeline(mut self, path: impl Into<PathBuf>) -> Self {
        self.timeline = Some(path.into());
        self
    }

    /// Stops the recording after `duration`.
    pub fn duration(mut self, duration: Duration) -> Self {
        self.duration = Some(duration);
        self
    }

    /// Keeps the file within `bytes`, by dropping its oldest chunks. When it would pass that, it is
    /// cut to three quarters. The newest chunk stays whatever its size. Zero is no limit.
    pub fn max_size(mut self, bytes: u64) -> Self {
        self.max_size = Some(bytes);
        self
    }

    /// Drops the chunks that were finished more than `age` ago: at a dump, at the end, and whenever
    /// they are a quarter of the file. Zero is no limit.
    pub fn max_age(mut self, age: Duration) -> Self {
        self.max_age = Some(age);
        self
    }

    /// Records the starts and ends of virtual threads too, and waits however short.
    pub fn all_events(mut self) -> Self {
        (self.all, self.least_wait) = (true, Duration::ZERO);
        self
    }

    /// Records the events of `kind` that last at least `threshold`.
    pub fn enable(mut self, kind: EventKind, threshold: Duration) -> Self {
        self.enabled[kind as usize] = Some(true);
        self.thresholds[kind as usize] = Some(threshold);
        self
    }

    /// Records no events of `kind`.
    pub fn disable(mut self, kind: EventKind) -> Self {
        self.enabled[kind as usize] = Some(false);
        self
    }

    /// Samples the running threads this often, but no more than once a millisecond.
    pub fn sample_period(mut self, period: Duration) -> Self {
        self.sample_period = period.max(LEAST_PERIOD);
        self
    }

    /// Finishes a chunk this often, and so loses no more to a kill. The default is a second.
    pub fn chunk_period(mut self, period: Duration) -> Self {
        self.chunk_period = period.max(LEAST_PERIOD);
        self
    }

    /// Drops events while so many bytes of them wait to be written. The default is 16 MiB.
    pub fn buffer_bytes(mut self, bytes: usize) -> Self {
        self.buffer_bytes = bytes;
        self
    }

    /// The path given to [`file`](Self::file).
    pub fn path(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The limit given to [`max_size`](Self::max_size).
    pub fn size_limit(&self) -> Option<u64> {
        self.max_size.filter(|&bytes| bytes > 0)
    }

    /// The limit given to [`max_age`](Self::max_age).
    pub fn age_limit(&self) -> Option<Duration> {
        self.max_age.filter(|age| !age.is_zero())
    }

    /// Whether it has a duration, or has been told how much to keep, even if that is everything.
    pub fn says_what_to_keep(&self) -> bool {
        self.duration.is_some() || self.max_size.is_some() || self.max_age.is_some()
    }

    /// Applies one option, as `-XX:StartFlightRecording` and `JFR.start` spell it: `name`,
    /// `filename`, `timeline`, `duration`, `maxsize`, `maxage`, `flush-interval`, `memorysize`,
    /// `settings` (`default`, `profile` or `all`), or an event's name with `#enabled`, `#threshold`
    /// or `#period`.
    ///
    /// # Errors
    ///
    /// If the key is not one of those, or the value does not suit it.
    pub fn set(self, key: &str, value: &str) -> io::Result<Self> {
        let expected = |what| invalid(format!("{key} must be {what}, not '{value}'"));
        let time = || parse_time(value).ok_or_else(|| expected("a time such as 20ms"));
        let size = || parse_size(value).ok_or_else(|| expected("a size such as 16m"));
        let switch = || value.parse().map_err(|_| expected("true or false"));
        let path = || match value {
            "" => Err(expected("a path")),
            _ => Ok(value.replace("%p", &std::process::id().to_string())),
        };
        let unsupported = || invalid(format!("the recording option '{key}' is not supported"));
        if let Some((event, setting)) = key.trim_start_matches('+').split_once('#') {
            let is_named = |name: &str| name == event || name.strip_prefix("jdk.") == Some(event);
            let kind = EventKind::ALL.iter().find(|kind| is_named(kind.name()));
            let kind = *kind.ok_or_else(|| invalid(format!("no event '{event}' is recorded")))?;
            let mut options = self;
            match setting {
                "enabled" => options.enabled[kind as usize] = Some(switch()?),
                "threshold" => options.thresholds[kind as usize] = Some(time()?),
                "period" if kind == EventKind::ExecutionSample => {
                    return Ok(options.sample_period(time()?));
                }
                _ => return Err(unsupported()),
            }
            return Ok(options);
        }
        Ok(match (key, value.trim_end_matches(".jfc")) {
            ("name", _) => self.name(value),
            ("filename", _) => self.file(path()?),
            ("timeline", _) => self.timeline(path()?),
            ("duration", _) if time()?.is_zero() => self,
            ("duration", _) => self.duration(time()?),
            ("flush-interval", _) => self.chunk_period(time()?),
            ("maxsize", _) => self.max_size(size()? as u64),
            ("maxage", _) => self.max_age(time()?),
            ("memorysize", _) => self.buffer_bytes(size()?),
            ("settings", "default") => self,
            ("settings", "profile") => Self {
                least_wait: PROFILE_WAIT,
                ..self.sample_period(PROFILE_WAIT)
            },
            ("settings", "all") => self.all_events(),
            ("settings", _) => return Err(expected("default, profile or all")),
            // A recording is always on disk, and complete at exit.
            ("disk" | "dumponexit", _) if switch()? => self,
            _ => return Err(unsupported()),
        })
    }

    /// The least duration, in nanoseconds, of the events of `kind` that it records, if any.
    pub(super) fn threshold(&self, kind: EventKind) -> Option<u64> {
        let by_default = match kind {
            EventKind::VirtualThreadStart | EventKind::VirtualThreadEnd => self.all,
            EventKind::Run | EventKind::Wake => self.timeline.is_some(),
            _ => true,
        };
        let is_wait = kind == EventKind::VirtualThreadPinned || kind.blocking_operation().is_some();
        let threshold = self.thresholds[kind as usize].filter(|_| kind.has_duration());
        let threshold = threshold.or(is_wait.then_some(self.least_wait));
        let nanos = threshold.unwrap_or_default().as_nanos();
        let is_enabled = self.enabled[kind as usize].unwrap_or(by_default);
        is_enabled.then(|| nanos.try_into().unwrap_or(u64::MAX))
    }
}

impl FromStr for Options {
    type Err = io::Error;

    fn from_str(text: &str) -> io::Result<Self> {
        let mut pairs = text.split(',').filter(|pair| !pair.is_empty());
        pairs.try_fold(Self::new(), |options, pair| match pair.split_once('=') {
            Some((key, value)) => options.set(key, value),
            None => Err(invalid(format!(
                "the recording option '{pair}' needs a value"
            ))),
        })
    }
}

fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}

/// A whole number, times the unit that follows it.
fn parse_amount(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let unit = text.trim_start_matches(|it: char| it.is_ascii_digit());
    let number: u64 = text.strip_suffix(unit)?.parse().ok()?;
    let is_it = |(name, _): &&(&str, u64)| name.eq_ignore_ascii_case(unit.trim());
    number.checked_mul(units.iter().find(is_it)?.1)
}

fn parse_time(text: &str) -> Option<Duration> {
    const SECOND: u64 = 1_000_000_000;
    const UNITS: [(&str, u64); 7] = [
        ("ns", 1),
        ("us", 1_000),
        ("ms", 1_000_000),
        ("s", SECOND),
        ("m", 60 * SECOND),
        ("h", 3_600 * SECOND),
        ("d", 86_400 * SECOND),
    ];
    let nanos = parse_amount(text, &UNITS).or((text == "0").then_some(0));
    nanos.map(Duration::from_nanos)
}

fn parse_size(text: &str) -> Option<usize> {
    const UNITS: [(&str, u64); 4] = [("", 1), ("k", 1 << 10), ("m", 1 << 20), ("g", 1 << 30)];
    let text = text.strip_suffix(['b', 'B']).unwrap_or(text);
    parse_amount(text, &UNITS)?.try_into().ok()
}
