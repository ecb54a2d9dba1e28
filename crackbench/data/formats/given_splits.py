"""Assign the splits that a dataset comes with: from list files, else from its metadata or directory names."""

from dataclasses import replace

from crackbench.data.formats.listing import Layout, Listing
from crackbench.data.formats.split_lists import find_unpaired_names, read_split_lists
from crackbench.data.manifest import Problem


def assign_given_splits(listing: Listing, layout: Layout) -> Layout:
    listed, list_problems = read_split_lists(listing, layout)
    unpaired = find_unpaired_names({entry.context for entry in layout.entries})
    splits = [
        listed.get(entry, None if entry.context.ambiguous_split_name in unpaired else entry.context.split)
        for entry in layout.entries
    ]
    evaluation_split = "val" if "test" in splits else "test"
    splits = [evaluation_split if split == "eval" else split for split in splits]
    result = replace(layout, samples=[], entries=[], problems=list(layout.problems))
    # Where list files assign the splits, or one name covers every photo, such a name can only be a site's.
    if not listed and len({entry.context.ambiguous_split_name for entry in layout.entries}) > 1:
        examples = {entry.context.ambiguous_split_name: entry for entry in reversed(layout.entries)}
        for name in sorted(unpaired):
            entry = examples[name]
            message = (
                f"The name '{name}' (see {entry.path}) may be a site or the {entry.context.split} split. Rename it to "
                f"'{entry.context.split}' if it is that split, and drop that word from it if it is a site. "
                "Or list the splits in train.txt and test.txt."
            )
            result.problems.append(Problem("ambiguous name", [entry.path.as_posix()], message, blocks=True))

    # With only a test split given, the remaining photos are for training. Beside a train split, they are unused.
    default_split = "train" if any(splits) and "train" not in splits else None
    if default_split and None in splits:
        # A misspelled line would then move its test photo into the train split.
        list_problems = [replace(problem, blocks=True) for problem in list_problems]
    result.problems += list_problems
    has_train_split = "train" in splits
    for sample, entry, split in zip(layout.samples, layout.entries, splits, strict=True):
        if split is None and has_train_split:
            result.add_unused_file("unlisted", entry.path, "is in no split")
        else:
            result.samples.append(replace(sample, split=split or default_split))
            result.entries.append(entry)
    return result
