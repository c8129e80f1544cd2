//! Runs the command as another user: the one that is named, or else the one who called sudo.

use std::env;
use std::ffi::CString;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use nix::unistd::{Gid, Uid, User, geteuid, getgrouplist, setgid, setgroups, setuid};

use crate::messages::{Error, ErrorKind, Result};

/// What sudo and its likes add to the environment, or set for root.
const VARIABLES_OF_SUDO: [&str; 9] = [
    "SUDO_COMMAND",
    "SUDO_GID",
    "SUDO_HOME",
    "SUDO_TTY",
    "SUDO_UID",
    "SUDO_USER",
    "DOAS_USER",
    "PKEXEC_UID",
    "MAIL",
];

pub(super) struct Account {
    uid: Uid,
    gid: Gid,
    groups: Vec<Gid>,
    /// `None` for an id that has no entry, as in many containers.
    user: Option<User>,
}

fn find_user(name_or_id: &str) -> Option<User> {
    let by_id = || User::from_uid(Uid::from_raw(name_or_id.parse().ok()?)).ok()?;
    User::from_name(name_or_id).ok().flatten().or_else(by_id)
}

impl Account {
    /// `None` if the command is to run as the recorder does.
    pub fn choose(named: Option<&str>) -> Result<Option<Self>> {
        let Some(name) = named else {
            return Ok(
                Self::of_caller().filter(|caller| geteuid().is_root() && !caller.uid.is_root())
            );
        };
        let refusal =
            |cause| Error::new(ErrorKind::InvalidOption, format!("--user {name}: {cause}"));
        let user = find_user(name).ok_or_else(|| refusal("there is no such user"))?;
        if user.uid == geteuid() {
            Ok(None)
        } else if geteuid().is_root() {
            Ok(Some(Self::of(user)))
        } else {
            Err(refusal("only root can run a command as another user"))
        }
    }

    fn of(user: User) -> Self {
        let name = CString::new(user.name.as_str()).ok();
        let groups = name.and_then(|name| getgrouplist(&name, user.gid).ok());
        Self {
            uid: user.uid,
            gid: user.gid,
            groups: groups.unwrap_or_else(|| vec![user.gid]),
            user: Some(user),
        }
    }

    /// The user who called sudo, doas or pkexec.
    fn of_caller() -> Option<Self> {
        let caller = ["SUDO_UID", "PKEXEC_UID", "DOAS_USER"]
            .into_iter()
            .find_map(|name| env::var(name).ok())?;
        find_user(&caller).map(Self::of).or_else(|| {
            let gid = Gid::from_raw(env::var("SUDO_GID").ok()?.parse().ok()?);
            Some(Self {
                uid: Uid::from_raw(caller.parse().ok()?),
                gid,
                groups: vec![gid],
                user: None,
            })
        })
    }

    pub fn apply_to(&self, command: &mut Command) {
        for name in VARIABLES_OF_SUDO {
            command.env_remove(name);
        }
        if let Some(User {
            name, dir, shell, ..
        }) = &self.user
        {
            command
                .env("HOME", dir)
                .env("SHELL", shell)
                .env("USER", name)
                .env("LOGNAME", name);
        }
        self.join_session(command);
        let (uid, gid, groups) = (self.uid, self.gid, self.groups.clone());
        let become_user = move || {
            setgroups(&groups)?;
            setgid(gid)?;
            Ok(setuid(uid)?)
        };
        // SAFETY: it makes only system calls, and allocates nothing.
        unsafe { command.pre_exec(become_user) };
    }

    /// Gives the command the folder and the bus of the user's session, which sudo takes away.
    fn join_session(&self, command: &mut Command) {
        const FOLDER: &str = "XDG_RUNTIME_DIR";
        const BUS: &str = "DBUS_SESSION_BUS_ADDRESS";
        let is_users = |folder: &PathBuf| {
            folder
                .metadata()
                .is_ok_and(|it| it.uid() == self.uid.as_raw())
        };
        let given = env::var_os(FOLDER).map(PathBuf::from);
        // A folder of someone else's, and with it the bus, is that of root's session.
        let is_foreign = given.as_ref().is_some_and(|folder| !is_users(folder));
        if is_foreign {
            command.env_remove(FOLDER).env_remove(BUS);
        }
        let usual = PathBuf::from(format!("/run/user/{}", self.uid));
        let Some(folder) = given.into_iter().chain([usual]).find(is_users) else {
            return;
        };
        let bus = folder.join("bus");
        if bus.exists() && (is_foreign || env::var_os(BUS).is_none()) {
            command.env(BUS, format!("unix:path={}", bus.display()));
        }
        command.env(FOLDER, folder);
    }
}
