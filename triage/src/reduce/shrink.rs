//! Delta debugging: the one way in which every list is made shorter.

/// A part of `items` that is still `enough`, and from which no single item can be left out. It
/// tries the biggest cuts first, and early items before late ones. All of `items` must be enough.
/// When `is_enough` gives no answer, the best so far stands.
pub fn shrink<T: Clone>(mut items: Vec<T>, mut is_enough: impl FnMut(&[T]) -> Option<bool>) -> Vec<T> {
    let mut cut = items.len();
    while cut > 0 {
        let (mut start, length) = (0, items.len());
        while start < items.len() {
            let rest = [&items[..start], &items[items.len().min(start + cut)..]].concat();
            match is_enough(&rest) {
                Some(true) => items = rest,
                Some(false) => start += cut,
                None => return items,
            }
        }
        cut = match cut {
            1 if items.len() == length => 0,
            _ => cut.min(items.len()).div_ceil(2),
        };
    }
    items
}

#[cfg(test)]
mod tests {
    use super::shrink;

    #[test]
    fn it_keeps_just_what_is_needed_in_few_trials() {
        for needed in [vec![], vec![0], vec![3, 999], vec![10, 11, 500, 998]] {
            let mut trials = 0;
            let kept = shrink((0..1000).collect(), |items| {
                trials += 1;
                Some(needed.iter().all(|item| items.contains(item)))
            });
            assert!(kept == needed && trials <= 1 + 25 * needed.len(), "{kept:?} in {trials}");
        }
    }

    #[test]
    fn an_item_goes_once_the_later_one_that_needed_it_has_gone() {
        let is_enough = |items: &[u8]| Some(items.contains(&2) && (items.contains(&0) || !items.contains(&1)));
        assert_eq!(shrink(vec![0, 2, 1], is_enough), [2]);
    }
}
