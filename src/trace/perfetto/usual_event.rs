//! A faster way to decode an ftrace event whose fields come as Perfetto writes them. It gives what
//! [`EventDecoder::decode`] does, or else leaves the event to that.

use super::event::{EventDecoder, EventHead, field};
use crate::trace::linux::{Leaving, Tracepoint, Tracer, TracerEntry, TracerEvent};
use crate::wire::in_order::InOrder;

/// The event is the first `length` of the bytes. `None`, with nothing added, if it is unusual or
/// among the last few of its bundle.
#[inline(always)]
pub(super) fn decode(
    decoder: &mut EventDecoder<'_, '_>,
    bytes: &[u8],
    length: usize,
    tables: usize,
    events: &mut Vec<TracerEvent>,
) -> Option<()> {
    let mut event = InOrder::new(bytes, length)?;
    let time = event.long_number(field::TIME).filter(|&time| time > 0)?;
    let tid = event.number(field::TID)?;
    let mut flags = event.number(field::FLAGS);
    let (tracepoint, fields) = event.message()?;
    if event.end().is_none() {
        // A writer that goes by the fields' numbers puts the flags after a switch.
        flags = Some(event.number(field::FLAGS)?);
        event.end()?;
    }
    let head = EventHead { time, tid, flags };
    // Each kind is added where it is made, which spares a copy.
    match tracepoint {
        field::SCHED_SWITCH => events.push(head.with(switch(fields, decoder.tracer)?)),
        field::CPU_IDLE => events.push(head.with(idle(fields)?)),
        field::SCHED_WAKING => events.push(head.with(waking(fields, decoder.tracer)?)),
        _ => {
            if let Some(entry) = decoder.entry(tracepoint, fields.rest()?, tables).ok()? {
                events.push(head.with(entry));
            }
        }
    }
    Some(())
}

#[inline(always)]
fn switch(mut fields: InOrder<'_>, tracer: &mut Tracer<'_>) -> Option<TracerEntry> {
    const NAME: u64 = 1;
    const TID: u64 = 2;
    const PRIORITY: u64 = 3;
    const STATE: u64 = 4;
    const NEXT_NAME: u64 = 5;
    const NEXT_TID: u64 = 6;
    const NEXT_PRIORITY: u64 = 7;
    let name = fields.bytes(NAME)?;
    let tid = fields.number(TID)?;
    fields.number(PRIORITY);
    let state = fields.number(STATE)?;
    let next_name = fields.bytes(NEXT_NAME)?;
    let next_tid = fields.number(NEXT_TID)?;
    fields.number(NEXT_PRIORITY);
    fields.end()?;
    Some(TracerEntry::Switch {
        from: tracer.thread(tid as u32, name),
        leaving: Leaving::of_state(state as u32),
        to: tracer.thread(next_tid as u32, next_name),
    })
}

#[inline(always)]
fn waking(mut fields: InOrder<'_>, tracer: &mut Tracer<'_>) -> Option<TracerEntry> {
    const NAME: u64 = 1;
    const TID: u64 = 2;
    const PRIORITY: u64 = 3;
    const SUCCESS: u64 = 4;
    const TARGET_CPU: u64 = 5;
    let name = fields.bytes(NAME)?;
    let tid = fields.number(TID)?;
    fields.number(PRIORITY);
    fields.number(SUCCESS);
    fields.number(TARGET_CPU);
    fields.end()?;
    let thread = tracer.thread(tid as u32, name);
    Some(TracerEntry::ready(Tracepoint::Waking, thread))
}

#[inline(always)]
fn idle(mut fields: InOrder<'_>) -> Option<TracerEntry> {
    const STATE: u64 = 1;
    const CPU: u64 = 2;
    let state = fields.number(STATE)?;
    fields.number(CPU);
    fields.end()?;
    Some(TracerEntry::Idle(state as u32))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use prost::encoding::encode_varint;

    use super::field::{FLAGS, TID, TIME};
    use super::*;
    use crate::trace::perfetto::interned::InternedTables;
    use crate::trace::{Clock, Trace, stream};

    fn number(field: u64, number: u64) -> Vec<u8> {
        let mut bytes = Vec::new();
        encode_varint(field << 3, &mut bytes);
        encode_varint(number, &mut bytes);
        bytes
    }

    /// Perfetto pads a message's length to four bytes.
    fn message(field: u64, content: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::new();
        encode_varint(field << 3 | 2, &mut bytes);
        let length = content.len();
        bytes.extend([length as u8 | 0x80, (length >> 7) as u8 | 0x80, 0x80, 0]);
        [&bytes, content].concat()
    }

    /// An event of each kind, with all the fields that Perfetto gives it.
    fn recorded(time: u64, tid: u64, name: &[u8]) -> [Vec<u8>; 4] {
        let thread = [message(1, name), number(2, tid), number(3, 120)].concat();
        let next = [message(5, b"next"), number(6, 70_000), number(7, 98)].concat();
        let kinds = [
            (field::SCHED_SWITCH, [thread.clone(), number(4, 2), next]),
            (field::SCHED_WAKING, [thread, number(4, 1), number(5, 7)]),
            (field::CPU_IDLE, [number(1, tid), number(2, 7), vec![]]),
            (field::SOFTIRQ_ENTRY, [number(1, 3), vec![], vec![]]),
        ];
        let head = [number(TIME, time), number(TID, tid), number(FLAGS, 8)].concat();
        kinds.map(|(kind, fields)| [head.clone(), message(kind, &fields.concat())].concat())
    }

    /// What the fast and the general way make of an event that these bytes follow.
    fn both_ways(event: &[u8], following: &[u8]) -> [Option<String>; 2] {
        stream(
            &mut Clock::default(),
            |_| {},
            |out| {
                let interned = [InternedTables::default()];
                let mut trace = Trace::default();
                let mut tracer = Tracer::new(&mut trace, out);
                let mut decoder = EventDecoder::new(&mut tracer, &interned);
                let [mut fast, mut general] = [Vec::new(), Vec::new()];
                let bytes = [event, following].concat();
                let is_usual = decode(&mut decoder, &bytes, event.len(), 0, &mut fast).is_some();
                assert!(is_usual || fast.is_empty());
                let is_sound = decoder.decode(event, 0, &mut general).is_ok();
                [
                    is_usual.then(|| format!("{fast:?}")),
                    is_sound.then(|| format!("{general:?}")),
                ]
            },
        )
    }

    #[test]
    fn events_as_perfetto_writes_them_take_the_fast_way() {
        for event in recorded(86_400_000_000_000, 4_000_000, b"RenderThread") {
            let [fast, general] = both_ways(&event, &[0x12; 200]);
            assert_eq!(fast, general);
            assert!(fast.unwrap().contains("time_ns: 86400000000000"));
        }
    }

    #[test]
    fn the_general_way_takes_fields_in_any_order_among_others() {
        let name = message(1, b"woken");
        let clean = message(field::SCHED_WAKING, &[name.clone(), number(2, 9)].concat());
        let clean = [number(TIME, 1000), number(TID, 7), number(FLAGS, 8), clean].concat();
        let expected = [None, both_ways(&clean, &[0; 200])[0].clone()];
        let waking = message(
            field::SCHED_WAKING,
            &[number(2, 9), number(40, 1), name].concat(),
        );
        // The second is a tid with a padded key, and the last a field of 32 bits.
        let mut fields = [
            number(TIME, 1000),
            vec![0x90, 0, 7],
            number(FLAGS, 8),
            waking,
            vec![0x35; 5],
        ];
        for turn in 0..25 {
            fields.swap(turn % 5, turn / 5);
            assert_eq!(both_ways(&fields.concat(), &[0; 200]), expected);
        }
    }

    #[test]
    fn a_field_with_the_number_0_is_a_fault_and_not_skipped() {
        let event = [number(TIME, 1000), number(TID, 7), message(0, &[])].concat();
        assert_eq!(both_ways(&event, &[0; 200]), [None, None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn the_fast_way_never_reads_an_odd_or_damaged_event_differently(
            [time_bits, tid_bits] in [0..=u64::BITS, 0..=u64::BITS],
            name_length in 0..120_usize,
            kind in 0..4_usize,
            damage in any::<Option<(prop::sample::Index, u8)>>(),
            moved_end in prop_oneof![4 => Just(0), 1 => -8..8_isize],
        ) {
            let [time, tid] = [time_bits, tid_bits].map(|bits| u64::MAX.unbounded_shr(bits));
            let mut event = recorded(time, tid, &vec![b'n'; name_length])[kind].clone();
            if let Some((place, byte)) = damage {
                *place.get_mut(&mut event) = byte;
            }
            // What follows looks like more of its fields.
            let bytes = [event.clone(), number(FLAGS, 16).repeat(2), event.repeat(12)].concat();
            let (event, following) = bytes.split_at(event.len().saturating_add_signed(moved_end));
            let [fast, general] = both_ways(event, following);
            prop_assert!(fast.is_none() || fast == general, "{fast:?} is not {general:?}");
        }
    }
}
