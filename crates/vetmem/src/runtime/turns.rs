//! Shares something between tenants by turns, so that one who asks for little never waits behind
//! all that another has asked for.

use std::collections::VecDeque;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

pub(crate) struct Turns {
    /// Labels its waits in the metrics.
    name: &'static str,
    capacity: usize,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    free: usize,
    /// One for each tenant that is waiting. The first is served next.
    lines: VecDeque<Line>,
    next_ticket: u64,
}

struct Line {
    tenant: String,
    tickets: VecDeque<u64>,
}

/// It ends when it is dropped.
#[must_use]
pub(crate) struct Turn<'a> {
    turns: &'a Turns,
    tenant: String,
    units: usize,
}

impl Turns {
    pub(crate) fn new(name: &'static str, capacity: usize) -> Self {
        let state = State { free: capacity, lines: VecDeque::new(), next_ticket: 0 };
        Self { name, capacity, state: Mutex::new(state), changed: Condvar::new() }
    }

    pub(crate) fn capacity(&self) -> usize {
        self.capacity
    }

    /// Waits for so many units of the capacity.
    pub(crate) fn take(&self, tenant: &str, units: usize) -> Turn<'_> {
        let units = units.min(self.capacity);
        let started = Instant::now();
        let mut state = self.state.lock();
        let ticket = state.join(tenant);
        self.changed.wait_while(&mut state, |state| {
            state.free < units || state.lines[0].tickets[0] != ticket
        });
        state.free -= units;
        state.lines[0].tickets.pop_front();
        state.send_to_back(tenant);
        drop(state);
        self.changed.notify_all();
        metrics::histogram!("vetmem_queue_wait_seconds", "queue" => self.name)
            .record(started.elapsed());
        Turn { turns: self, tenant: tenant.into(), units }
    }
}

impl State {
    fn join(&mut self, tenant: &str) -> u64 {
        self.next_ticket += 1;
        match self.lines.iter_mut().find(|line| line.tenant == tenant) {
            Some(line) => line.tickets.push_back(self.next_ticket),
            None => self
                .lines
                .push_back(Line { tenant: tenant.into(), tickets: [self.next_ticket].into() }),
        }
        self.next_ticket
    }

    fn send_to_back(&mut self, tenant: &str) {
        let place = self.lines.iter().position(|line| line.tenant == tenant);
        let line = place.and_then(|place| self.lines.remove(place));
        self.lines.extend(line.filter(|line| !line.tickets.is_empty()));
    }
}

impl Drop for Turn<'_> {
    /// Whoever came during this turn goes before the same tenant's next.
    fn drop(&mut self) {
        let mut state = self.turns.state.lock();
        state.free += self.units;
        state.send_to_back(&self.tenant);
        drop(state);
        self.turns.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The order in which `arrivals` are served, if they all come during a turn of `first`'s.
    fn order(first: &str, arrivals: &[&'static str]) -> Vec<&'static str> {
        let turns = Turns::new("test", 2);
        let served = Mutex::new(Vec::new());
        std::thread::scope(|scope| {
            let turn = turns.take(first, 2);
            for (&tenant, count) in arrivals.iter().zip(2..) {
                let (turns, served) = (&turns, &served);
                scope.spawn(move || {
                    let _turn = turns.take(tenant, 2);
                    served.lock().push(tenant);
                });
                while turns.state.lock().next_ticket < count {
                    std::thread::yield_now();
                }
            }
            drop(turn);
        });
        served.into_inner()
    }

    #[test]
    fn a_newcomer_waits_only_for_the_turn_that_is_under_way() {
        assert_eq!(
            order("busy", &["busy", "busy", "busy", "quiet"]),
            ["quiet", "busy", "busy", "busy"]
        );
    }

    #[test]
    fn busy_tenants_alternate() {
        assert_eq!(order("c", &["a", "a", "a", "b", "b"]), ["a", "b", "a", "b", "a"]);
    }

    #[test]
    fn small_turns_run_together_and_a_large_one_still_fits() {
        let turns = Turns::new("test", 2);
        drop([turns.take("a", 1), turns.take("b", 1)]);
        assert_eq!(turns.take("a", 99).units, 2);
    }
}
