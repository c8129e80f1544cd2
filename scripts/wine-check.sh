#!/bin/bash
# Links the Windows build, and checks that under Wine it summarizes ETL files as the Linux build does.
#
#   scripts/wine-check.sh [ETL...]      the default is the bundled one
#
# Needs Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32, and one of: the x86_64-pc-windows-gnu
# target (`rustup target add`), or RUST_SRC set to the `library` folder of this Rust version's source.
set -euo pipefail

root=$(realpath "$(dirname "$0")/..")
traces=()
for trace in "${@:-$root/fixtures/windows/made-desktop.etl.gz}"; do traces+=("$(realpath "$trace")"); done
cd "$root"
target=x86_64-pc-windows-gnu
built=$(realpath -m "${CARGO_TARGET_DIR:-target}")
wine=$(PATH=$PATH:/usr/lib/wine command -v wine64 || command -v wine)

cargo build --locked
# Only a few small files are read, so optimizing would cost more than it saves.
# In a folder of its own, it does not make the Linux build start again.
windows=(build --locked --target "$target" --target-dir "$built/windows"
    --config 'profile.dev.package."*".opt-level=0')
if [[ -n ${RUST_SRC:-} ]]; then
    RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$RUST_SRC cargo "${windows[@]}" -Zbuild-std
else
    cargo "${windows[@]}"
fi

export WINEPREFIX=$built/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree=;mshtml='
[[ -d $WINEPREFIX ]] || "$wine" wineboot --init

# Rust's library takes its random numbers from a DLL that Wine 8 does not have.
missing=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
[[ -e $missing ]] || x86_64-w64-mingw32-gcc -shared -x c - -o "$missing" <<'C'
unsigned char SystemFunction036(void *buffer, unsigned long size);
__declspec(dllexport) int ProcessPrng(void *buffer, unsigned long long size) { return SystemFunction036(buffer, size); }
C

unset _NT_SYMBOL_PATH _NT_ALT_SYMBOL_PATH DEBUGINFOD_URLS
for trace in "${traces[@]}"; do
    cd "$(dirname "$trace")"
    for format in "" --json; do
        # Wine's own DLLs are at the paths that an ETL names, so symbols would differ.
        arguments=(summary "$(basename "$trace")" --symbolize none --quiet $format)
        "$built/debug/wakegraph" "${arguments[@]}" > "$built/summary-linux.txt"
        "$wine" "$built/windows/$target/debug/wakegraph.exe" "${arguments[@]}" > "$built/summary-windows.txt"
        diff "$built/summary-linux.txt" "$built/summary-windows.txt"
    done
    echo "same summary on Linux and under Wine: $(basename "$trace")"
done
