//! Kernel symbols come only from the boot that was traced.

use crate::support::symbols::*;
use crate::support::{Scratch, text};

fn kernel_stacks(kallsyms: impl AsRef<[u8]>) -> (String, Vec<String>) {
    let scratch = Scratch::new();
    let trace = scratch.write("perf.data", unzipped("linux/metronome.perf.data.gz"));
    let list = scratch.write("list.txt", kallsyms);
    outcome(&mut isolated(
        &scratch,
        &["folded", &trace, "--frames", "all", "--kallsyms", &list],
    ))
}

#[test]
fn a_list_saved_on_windows_gives_the_names_that_perf_gave() {
    let (stacks, _) = kernel_stacks(format!(
        "\u{feff}{}",
        text(&unzipped("linux/kallsyms.gz")).replace('\n', "\r\n")
    ));
    let path = ";__x64_sys_clock_nanosleep;common_nsleep;hrtimer_nanosleep;do_nanosleep;schedule;\
                __schedule";
    assert!(stacks.contains(path), "{stacks}");
}

#[test]
fn a_list_from_another_boot_is_not_used() {
    let (stacks, warnings) =
        kernel_stacks(text(&unzipped("linux/kallsyms.gz")).replace("ffffffff8b", "ffffffff8a"));
    assert!(!stacks.contains("schedule"), "{stacks}");
    assert_one_warning(&warnings, &["the kernel", "list.txt is from another boot"]);
}

#[test]
fn a_list_copied_without_root_says_so() {
    let (_, warnings) = kernel_stacks("0000000000000000 T _text\n0000000000000000 T schedule\n");
    assert_one_warning(&warnings, &["list.txt has no kernel addresses", "root"]);
}
