//! The rules of `docs/architecture.md`, checked on the source.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use regex::Regex;

/// Each module may import only those before it.
const LAYERS: &[&str] = &[
    "util", "messages", "profile", "graph", "symbols", "trace", "wakeups", "render", "input",
    "query", "record", "cli",
];

/// The source without its comments and unit tests, by module path, such as `trace::etl::header`.
fn sources() -> BTreeMap<String, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let comment = Regex::new(r"(?m)^\s*//.*").unwrap();
    let mut sources = BTreeMap::new();
    let mut paths = vec![root.clone()];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let inner = path.strip_prefix(&root).unwrap().with_extension("");
        let parts = inner.iter().map(|part| part.to_str().unwrap());
        let parts: Vec<_> = parts
            .filter(|part| !["mod", "lib"].contains(part))
            .collect();
        let text = fs::read_to_string(&path).unwrap().replace('\r', "");
        let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
        sources.insert(parts.join("::"), comment.replace_all(code, "").into_owned());
    }
    sources
}

/// The paths in a `use` such as `a::{b, c::{d, e}}`.
fn expand(tree: &str) -> Vec<String> {
    let Some((start, rest)) = tree.split_once('{') else {
        return vec![tree.trim().to_owned()];
    };
    let mut depth = 0;
    let branches = rest.trim_end().strip_suffix('}').unwrap().split(|letter| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        letter == ',' && depth == 0
    });
    let paths = branches.flat_map(expand).filter(|path| !path.is_empty());
    paths
        .map(|path| format!("{}{path}", start.trim()))
        .collect()
}

/// The paths that a module imports, from the crate's root.
fn imports(module: &str, source: &str) -> Vec<String> {
    let statement = Regex::new(r"(?m)^(?:pub\S* )?use ([^;]+);").unwrap();
    let parent = module.rsplit_once("::").map_or("", |(parent, _)| parent);
    let from_root = |path: String| {
        let first = path.split("::").next().unwrap();
        let path = match (first, path.split_once("::")?.1) {
            ("crate", rest) => rest.to_owned(),
            ("super", rest) => format!("{parent}::{rest}"),
            _ if source.contains(&format!("mod {first};")) => format!("{module}::{path}"),
            _ => return None,
        };
        Some(path.trim_start_matches("::").to_owned())
    };
    let trees = statement.captures_iter(source);
    trees
        .flat_map(|tree| expand(&tree[1]))
        .filter_map(from_root)
        .collect()
}

/// Each file, with the files that define what it imports.
fn dependencies() -> Vec<(String, String)> {
    let sources = sources();
    let imports: BTreeMap<_, _> = sources
        .iter()
        .map(|(module, source)| (module, imports(module, source)))
        .collect();
    let home = |path: &String| {
        let mut path = path;
        loop {
            let holds = |module: &&String| {
                module.is_empty() || format!("{path}::").starts_with(&format!("{module}::"))
            };
            let module = sources
                .keys()
                .filter(holds)
                .max_by_key(|module| module.len())
                .unwrap();
            let name = path[module.len()..]
                .trim_start_matches("::")
                .split("::")
                .next()
                .unwrap();
            let is_it =
                |import: &&String| import.ends_with(&format!("::{name}")) && *import != path;
            match imports[module].iter().find(is_it) {
                Some(passed_on) => path = passed_on,
                None => return module.clone(),
            }
        }
    };
    let pairs = imports
        .iter()
        .flat_map(|(&module, paths)| paths.iter().map(|path| (module.clone(), home(path))));
    pairs
        .filter(|(from, to)| from != to && !from.is_empty())
        .collect()
}

#[test]
fn imports_go_one_way() {
    let layer = |module: &str| {
        let top = module.split("::").next().unwrap();
        LAYERS
            .iter()
            .position(|&layer| layer == top)
            .unwrap_or_else(|| panic!("{top} is in no layer"))
    };
    let mut upwards = dependencies();
    assert!(upwards.contains(&("query::state".into(), "input::contents".into())));
    upwards.retain(|(from, to)| layer(from) < layer(to));
    assert_eq!(upwards, []);
}
