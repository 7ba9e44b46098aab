//! A Rust host, whose own heap is malloc's, holds the only pointers to C blocks in its collections
//! and channels while both languages leak and panics unwind.
use std::collections::{BTreeMap, HashMap};
use std::{mem, panic, process, sync::mpsc, thread, time::Duration};

extern "C" {
    fn host_block_new(id: u64) -> usize;
    fn host_block_check(block: usize, id: u64);
    fn host_leak(bytes: usize);
    fn host_verdict() -> i32;
}

const WORKERS: u64 = 4;
const ROUNDS: u64 = 64;
const HELD: u64 = 100;

/// Checks its block when dropped.
struct Parcel(usize, u64);

impl Parcel {
    fn new(id: u64) -> Parcel {
        Parcel(unsafe { host_block_new(id) }, id)
    }
}

impl Drop for Parcel {
    fn drop(&mut self) {
        unsafe { host_block_check(self.0, self.1) }
    }
}

fn leak() {
    unsafe { host_leak(1 << 20) };
    for _ in 0..1024 {
        mem::forget(vec![1u8; 1000]);
    }
}

fn work(worker: u64, sender: mpsc::Sender<Box<Parcel>>) {
    // A HashMap points only to the middle of its table.
    let mut hashed = HashMap::new();
    let mut sorted = BTreeMap::new();
    for round in 0..ROUNDS {
        let first = (worker * ROUNDS + round) * HELD;
        for id in first..first + HELD {
            hashed.insert(id.to_string(), Parcel::new(id));
            sorted.insert(id, Box::new(Parcel::new(!id >> 8)));
        }
        sender.send(Box::new(Parcel::new(first))).unwrap();
        let payload = panic::catch_unwind(|| panic::resume_unwind(Box::new(Parcel::new(first))));
        leak();
        drop::<Result<(), _>>(payload);
        thread::sleep(Duration::from_micros(100));
    }
    assert!(sorted.keys().all(|id| hashed[&id.to_string()].1 == *id));
}

fn main() {
    let (sender, receiver) = mpsc::channel();
    let workers: Vec<_> = (0..WORKERS)
        .map(|worker| {
            let sender = sender.clone();
            thread::spawn(move || work(worker, sender))
        })
        .collect();
    drop(sender);
    assert!(process::Command::new("true").status().unwrap().success());
    for worker in workers {
        worker.join().unwrap();
    }
    assert_eq!(receiver.iter().count() as u64, WORKERS * ROUNDS);
    process::exit(unsafe { host_verdict() });
}
