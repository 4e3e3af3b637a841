"""Plan `tokenize`: the corpus as the result's ids, in the files that training frameworks read."""

from vocabsmith.errors import VocabsmithError, about
from vocabsmith.jsonfiles import read_json
from vocabsmith.outputs.output import ResultPlan
from vocabsmith.outputs.tokens.settings import TokensEntry
from vocabsmith.steps.step import step_for
from vocabsmith.tokenizer.files import CONFIG_FILE


def plan(entry: TokensEntry, result: ResultPlan) -> None:
    if (settings := entry.tokenize) is None:
        return
    from vocabsmith.outputs.tokens.order import WrittenCorpus

    graph, name = result.context.graph, result.name
    with about(f"tokenizers.{name}.tokenize"):
        if result.lineage.keeps_special_tokens:
            _refuse_without_end_of_text(result)
        chat_reader = None if result.lineage.keeps_special_tokens else result.tokenizer
        chosen = str(settings.corpus or entry.corpus)
        corpora = result.corpora.in_order(chosen, chat_reader, settings.loss)
        if settings.loss and all(corpus.content != "messages" for corpus in corpora):
            raise VocabsmithError(
                f"loss needs chat messages, and {chosen} has none. Remove it, or set the corpus's "
                "`column` or `content`."
            )
    weights = result.corpora.all.shares(chosen)
    written, encoded_shares = [], []
    for corpus in corpora:
        shares = [shard.shares for shard in corpus.shards]
        weight = weights.get(corpus.name, 0) / sum(weights.values())
        written.append(
            WrittenCorpus(corpus.name, corpus.content, corpus.is_holdout, shares, weight)
        )
        work = [(s, [share, s.shares]) for s in corpus.shards for share in range(s.shares)]
        for number, (shard, share) in enumerate(work, start=1):
            job = graph.add(
                "outputs.tokens.shares.encode_shard",
                f"Encoding {corpus.name} for {name} ({number} of {len(work)})",
                {"content": corpus.content, "bos": settings.bos, "share": share},
                {"shard": shard.path, "result": result.tokenizer},
                gigabytes=shard.estimated_bytes / shard.shares / 1e9,
            )
            encoded_shares.append(job / "encoded")
    shards = [shard for corpus in corpora for shard in corpus.shards]
    gigabytes = sum(shard.estimated_bytes for shard in shards) / 1e9
    own = {"settings": settings, "corpora": written, "multiple": entry.pad_to_multiple_of}
    sources = {"result": result.tokenizer, "shards": [shard.path for shard in shards]}
    joined = graph.add(
        "outputs.tokens.writing.write_tokens",
        f"Writing the token files of {name}",
        own,
        {**sources, "encoded_shares": encoded_shares},
        gigabytes=gigabytes,
    )
    # A hand-written list is meant to leave other text unknown.
    is_listed = any(step.is_listed for step in result.lineage.steps)
    limit = 1 if is_listed else entry.checks.max_unknown_rate
    checked = graph.add(
        "outputs.tokens.checks.check_tokens",
        f"Checking the token files of {name}",
        {**own, "max_unknown_rate": limit},
        {**sources, "tokens": joined / "tokens", "lengths": joined / "lengths"},
        gigabytes=gigabytes,
        is_heavy="datasets" in settings.formats,
    )
    result.published["tokens"] = joined / "tokens"
    result.add_to_report(checked, "token_files")


def _refuse_without_end_of_text(result: ResultPlan) -> None:
    """Raise if the first tokenizer of the result's line has no end-of-text token."""
    from vocabsmith.outputs.tokens.framing import no_end_of_text

    lineage = result.lineage
    if lineage.ancestor:
        config = read_json(result.context.results.root / lineage.ancestor / CONFIG_FILE)
    else:
        blank = step_for(lineage.steps[0]).preview(None)
        config = blank.config if blank else {}
    if not config.get("eos_token"):
        raise no_end_of_text(is_made_here=lineage.first_base is None)
