//! The table of interpreters, whose own functions say nothing of the program that they run.

use super::known_code::fits_any;
use crate::util::text::file_name;

/// Each language, with patterns for the file names of its interpreter.
const INTERPRETERS: &[(&str, &str)] = &[
    (
        "Python",
        "python python2* python3* libpython* pypy* libpypy*",
    ),
    ("Ruby", "ruby ruby2* ruby3* ruby4* libruby*"),
    ("PHP", "php php-* php5* php7* php8* libphp*"),
    ("Perl", "perl perl5* libperl*"),
    ("Erlang", "beam beam.*"),
    ("Lua", "lua lua5* luajit* liblua*"),
    ("Tcl", "tclsh* wish wish8* wish9* libtcl*"),
    ("R", "libR.so"),
    ("Guile", "libguile*"),
    (".NET", "libcoreclr.so mono mono-* libmono*"),
];

/// The language that the binary at this path interprets.
pub(crate) fn language_of(module: &str) -> Option<&'static str> {
    let (language, _) = INTERPRETERS
        .iter()
        .find(|(_, names)| fits_any(file_name(module), names))?;
    Some(language)
}
