//! Tables with a value for each thread, which grow as threads turn up.

use crate::trace::ThreadId;

#[derive(Clone, Debug, Default)]
pub(crate) struct PerThread<T>(Vec<T>);

impl<T: Default> PerThread<T> {
    pub fn entry(&mut self, thread: ThreadId) -> &mut T {
        if self.0.len() <= thread.index() {
            self.grow_for(thread);
        }
        &mut self.0[thread.index()]
    }

    #[cold]
    fn grow_for(&mut self, thread: ThreadId) {
        self.0.resize_with(thread.index() + 1, T::default);
    }

    /// `None` or the default for a thread that has not turned up.
    pub fn get(&self, thread: ThreadId) -> Option<&T> {
        self.0.get(thread.index())
    }

    pub fn iter(&self) -> impl Iterator<Item = (ThreadId, &T)> {
        self.0
            .iter()
            .enumerate()
            .map(|(index, value)| (ThreadId::new(index), value))
    }

    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

/// What is known of each thread for as long as no events are missing.
#[derive(Clone, Debug, Default)]
pub(crate) struct UntilGap<T> {
    /// Each with the number of gaps before it, so that a gap costs no pass over the threads.
    values: PerThread<(u64, T)>,
    gaps: u64,
}

impl<T: Default> UntilGap<T> {
    pub fn entry(&mut self, thread: ThreadId) -> &mut T {
        let (gaps, value) = self.values.entry(thread);
        if *gaps != self.gaps {
            *gaps = self.gaps;
            Self::reset(value);
        }
        value
    }

    #[cold]
    fn reset(value: &mut T) {
        *value = T::default();
    }

    /// Those that are not forgotten.
    pub fn iter(&self) -> impl Iterator<Item = (ThreadId, &T)> {
        let known = self
            .values
            .iter()
            .filter(|(_, (gaps, _))| *gaps == self.gaps);
        known.map(|(thread, (_, value))| (thread, value))
    }

    /// Forgets one thread, or else all.
    pub fn forget(&mut self, thread: Option<ThreadId>) {
        match thread {
            Some(thread) => Self::reset(self.entry(thread)),
            None => self.gaps += 1,
        }
    }
}
