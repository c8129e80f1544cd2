// What the template of a flame graph file declares before its scripts.
declare const searchData: { scale: Scale; names: string[]; tree: Tree; totals: Totals | null };
