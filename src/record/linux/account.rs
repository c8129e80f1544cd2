//! Runs the command as another user.

use std::ffi::CString;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::unistd::{Gid, Uid, User, geteuid, getgrouplist, setgid, setgroups, setuid};

use crate::messages::{Error, Result};

pub(super) struct Account {
    user: User,
    groups: Vec<Gid>,
}

impl Account {
    pub fn find(name_or_id: &str) -> Result<Self> {
        let refusal = |cause: &str| Error::Invalid(format!("--user {name_or_id}: {cause}"));
        let by_id = || User::from_uid(Uid::from_raw(name_or_id.parse().ok()?)).ok()?;
        let user = User::from_name(name_or_id).ok().flatten().or_else(by_id);
        let user = user.ok_or_else(|| refusal("there is no such user"))?;
        if !geteuid().is_root() && user.uid != geteuid() {
            return Err(refusal("only root can run a command as another user"));
        }
        let groups = CString::new(user.name.as_str())
            .ok()
            .and_then(|name| getgrouplist(&name, user.gid).ok());
        Ok(Self {
            groups: groups.unwrap_or_else(|| vec![user.gid]),
            user,
        })
    }

    /// It goes by the mode's bits alone.
    pub fn may_write(&self, folder: &Path) -> bool {
        self.user.uid.is_root()
            || folder.metadata().is_ok_and(|folder| {
                let bit = match () {
                    () if folder.uid() == self.user.uid.as_raw() => libc::S_IWUSR,
                    () if self.groups.contains(&Gid::from_raw(folder.gid())) => libc::S_IWGRP,
                    () => libc::S_IWOTH,
                };
                folder.mode() & bit != 0
            })
    }

    pub fn apply_to(&self, command: &mut Command) {
        let User {
            name,
            uid,
            gid,
            dir,
            ..
        } = self.user.clone();
        command
            .env("HOME", dir)
            .env("USER", &name)
            .env("LOGNAME", &name);
        if uid == geteuid() {
            return;
        }
        let groups = self.groups.clone();
        let become_user = move || {
            setgroups(&groups)?;
            setgid(gid)?;
            Ok(setuid(uid)?)
        };
        // SAFETY: it makes only system calls, and allocates nothing.
        unsafe { command.pre_exec(become_user) };
    }
}
