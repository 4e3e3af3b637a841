"""The `reorder` step: the commonest tokens get the smallest ids."""
