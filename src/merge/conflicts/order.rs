//! Suggests a merge order in which few workspaces have a conflict to resolve.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

/// Returns the indexes of `ids` in merge order. In `conflicts`, a pair of equal ids is a conflict with the target.
///
/// Repeatedly selects the id with the fewest conflicts among those that still merge cleanly, with ties resolved by the
/// order of `ids`. The ids that conflict with a selected one need a resolution in any case, so they come last.
pub fn suggest_merge_order<T: Copy + Eq + Hash>(ids: &[T], conflicts: &[(T, T)]) -> Vec<usize> {
    let mut conflicts_by_id: HashMap<T, HashSet<T>> = ids.iter().map(|&id| (id, HashSet::new())).collect();
    for &(first, second) in conflicts {
        conflicts_by_id.entry(first).or_default().insert(second);
        conflicts_by_id.entry(second).or_default().insert(first);
    }
    let mut mergeable_ids: HashSet<T> = ids.iter().copied().filter(|id| !conflicts_by_id[id].contains(id)).collect();
    let mut order = Vec::new();
    while let Some((index, selected_id)) = ids
        .iter()
        .enumerate()
        .filter(|&(_, id)| mergeable_ids.contains(id))
        .min_by_key(|&(_, id)| conflicts_by_id[id].intersection(&mergeable_ids).count())
    {
        mergeable_ids.retain(|id| id != selected_id && !conflicts_by_id[selected_id].contains(id));
        order.push(index);
    }
    let conflicting_indexes: Vec<usize> = (0..ids.len()).filter(|index| !order.contains(index)).collect();
    order.extend(conflicting_indexes);
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggest_merge_order_with_many_conflicts_on_one_id_puts_it_after_the_others() {
        let conflicts = [("hub", "a"), ("hub", "b"), ("stale", "stale"), ("stale", "a"), ("removed", "b")];
        assert_eq!(suggest_merge_order(&["hub", "stale", "a", "b", "independent"], &conflicts), [4, 2, 3, 0, 1]);
    }
}
