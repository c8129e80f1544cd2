//! Reads profiles that count stacks: Go's of goroutines and threads, and lists of C++ threads.

use super::draft::{LegacyDraft, Overhead};
use super::text::{NumberedLine, address, step_back};
use crate::messages::{Result, WarningKind, Warnings};
use crate::profile::builder::ProfileBuilder;

/// The name and the total in `goroutine profile: total 7`.
pub(super) fn heading(text: &str) -> Option<(&str, i128)> {
    let (name, total) = text.split_once(" profile: total ")?;
    Some((name, total.parse().ok()?))
}

fn draft<'a>(name: &str) -> LegacyDraft<'a> {
    let mut builder = ProfileBuilder::new(name, "count");
    builder.set_period(1, name, "count");
    LegacyDraft::new(builder, Overhead::SAMPLER)
}

/// Lines such as `3 @ 0x43a1b6 0x406c2d`.
pub(crate) fn parse<'a>(
    first: NumberedLine<'a>,
    lines: &[NumberedLine<'a>],
    warnings: &mut Warnings,
) -> Result<LegacyDraft<'a>> {
    let (name, total) = heading(first.text).ok_or_else(|| first.damaged())?;
    let mut draft = draft(name);
    let mut sum = 0;
    for &line in lines
        .iter()
        .take_while(|line| !line.text.starts_with("---"))
    {
        if !draft.add_comment(line) {
            let ([count], mut addresses) = line.sample()?;
            step_back(&mut addresses);
            draft.add(&[count], addresses, None);
            sum += i128::from(count);
        }
    }
    if sum < total {
        let text = format!(
            "The profile says that its total is {total}, but it lists {sum}. It may be cut."
        );
        warnings.add(WarningKind::Damaged, text);
    }
    Ok(draft)
}

/// Each thread has a line `--- Thread 7f794ab90940 (name: main/14748) stack: ---`, and then its
/// addresses among other words.
pub(super) fn parse_threads<'a>(
    first: NumberedLine<'a>,
    lines: &[NumberedLine<'a>],
    _: &mut Warnings,
) -> Result<LegacyDraft<'a>> {
    let mut draft = draft("thread");
    let lines = [&[first], lines].concat();
    for block in lines.chunk_by(|_, next| !next.text.starts_with("---")) {
        if !block[0].text.starts_with("--- Thread ") {
            continue;
        }
        let words = block[1..]
            .iter()
            .flat_map(|line| line.text.split(|letter: char| !letter.is_alphanumeric()));
        let mut addresses: Vec<_> = words.filter_map(address).collect();
        if addresses.is_empty()
            || block
                .iter()
                .any(|line| line.text.contains("same as previous thread"))
        {
            draft
                .samples
                .last_mut()
                .into_iter()
                .for_each(|previous| previous.values[0] += 1);
        } else {
            step_back(&mut addresses[1..]);
            draft.add(&[1], addresses, None);
        }
    }
    draft.drop_repeated_first_frames();
    Ok(draft)
}
