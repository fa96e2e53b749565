//! What the guest has added to a mount, path by path.
//!
//! Removing something gives back only what the guest was charged for it, so files that were there before
//! buy no room.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use crate::path;
use crate::util::lock;

#[derive(Default)]
pub(super) struct Ledger {
    total: Arc<AtomicU64>,
    accounts: Mutex<BTreeMap<String, Arc<Account>>>,
}

/// The charge for one file or folder. It is given back once the name and every descriptor are gone.
pub(super) struct Account {
    total: Arc<AtomicU64>,
    charge: Mutex<Charge>,
}

#[derive(Default)]
struct Charge {
    entry: u64,
    bytes: u64,
}

impl Account {
    pub(super) fn note_resize(&self, from: u64, to: u64) {
        self.update(|charge| charge.bytes = (charge.bytes + to).saturating_sub(from));
    }

    fn update(&self, change: impl FnOnce(&mut Charge)) {
        let mut charge = lock(&self.charge);
        let before = charge.entry + charge.bytes;
        change(&mut charge);
        self.total.fetch_add((charge.entry + charge.bytes).wrapping_sub(before), Relaxed);
    }

    fn is_empty(&self) -> bool {
        matches!(*lock(&self.charge), Charge { entry: 0, bytes: 0 })
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.update(|charge| *charge = Charge::default());
    }
}

impl Ledger {
    pub(super) fn total(&self) -> u64 {
        self.total.load(Relaxed)
    }

    pub(super) fn account(&self, path: &str) -> Arc<Account> {
        let open = || Arc::new(Account { total: self.total.clone(), charge: Mutex::default() });
        lock(&self.accounts).entry(path.into()).or_insert_with(open).clone()
    }

    /// Drops the accounts of files that were only read.
    pub(super) fn prune(&self) {
        lock(&self.accounts).retain(|_, account| Arc::strong_count(account) > 1 || !account.is_empty());
    }

    pub(super) fn is_open(&self, path: &str) -> bool {
        lock(&self.accounts).get(path).is_some_and(|account| Arc::strong_count(account) > 1)
    }

    pub(super) fn count_below(&self, folder: &str) -> usize {
        lock(&self.accounts).range(path::descendants(folder)).count()
    }

    pub(super) fn note_creation(&self, path: &str) {
        self.account(path).update(|charge| charge.entry = path::entry_cost(path::split(path).1));
    }

    pub(super) fn note_removal(&self, path: &str) {
        if let Some(account) = lock(&self.accounts).remove(path) {
            account.update(|charge| charge.entry = 0);
        }
    }

    pub(super) fn note_rename(&self, from: &str, to: &str) {
        self.note_removal(to);
        let mut accounts = lock(&self.accounts);
        if let Some(account) = accounts.remove(from) {
            let entry = path::entry_cost(path::split(to).1);
            account.update(|charge| charge.entry = if charge.entry > 0 { entry } else { 0 });
            accounts.insert(to.into(), account);
        }
        let moved: Vec<_> = accounts.extract_if(path::descendants(from), |_, _| true).collect();
        accounts
            .extend(moved.into_iter().map(|(path, account)| ([to, &path[from.len()..]].concat(), account)));
    }
}
