"""`tokenize`: the corpus as the result's ids, in the files that training frameworks read."""

from vocabsmith.config.train import Train
from vocabsmith.config.vocab import Vocab
from vocabsmith.errors import about
from vocabsmith.jsonfiles import read_json
from vocabsmith.outputs.output import Materials, Output, Planned


class Tokens(Output):
    def plan(self, materials: Materials) -> Planned:
        if (settings := materials.entry.tokenize) is None:
            return Planned()
        from vocabsmith.outputs.tokens.order import Member

        graph, name = materials.context.graph, materials.name
        result = materials.tokenizers["result"]
        with about(f"tokenizers.{name}.tokenize"):
            _refuse_without_end_of_text(materials)
            corpora = materials.documents(str(settings.corpus or materials.entry.corpus))
        members, pieces = [], []
        for corpus in corpora:
            shares = [shard.shares for shard in corpus.shards]
            members.append(Member(corpus.name, corpus.content, corpus.is_holdout, shares))
            work = [(s, [share, s.shares]) for s in corpus.shards for share in range(s.shares)]
            for number, (shard, share) in enumerate(work, start=1):
                job = graph.add(
                    "outputs.tokens.pieces.encode_shard",
                    f"Encoding {corpus.name} for {name} ({number} of {len(work)})",
                    {"content": corpus.content, "bos": settings.bos, "share": share},
                    {"shard": shard.path, "result": result},
                    gigabytes=shard.estimated_bytes / shard.shares / 1e9,
                )
                pieces.append(job / "piece")
        shards = [shard for corpus in corpora for shard in corpus.shards]
        gigabytes = sum(shard.estimated_bytes for shard in shards) / 1e9
        own = {"settings": settings, "members": members}
        sources = {"result": result, "shards": [shard.path for shard in shards]}
        written = graph.add(
            "outputs.tokens.writing.write_tokens",
            f"Writing the token files of {name}",
            own,
            {**sources, "pieces": pieces},
            gigabytes=gigabytes,
        )
        # A hand-written list is meant to leave other text unknown.
        is_listed = any(isinstance(step, Vocab) for step in materials.origin.steps)
        limit = 1 if is_listed else materials.entry.checks.max_unknown_rate
        checked = graph.add(
            "outputs.tokens.checks.check_tokens",
            f"Checking the token files of {name}",
            {**own, "max_unknown_rate": limit},
            {**sources, "tokens": written / "tokens", "lengths": written / "lengths"},
            gigabytes=gigabytes,
            is_heavy="datasets" in settings.formats,
        )
        return Planned(
            {"tokens": written / "tokens"}, [(["token_files"], checked / "report_part.json")]
        )


def _refuse_without_end_of_text(materials: Materials) -> None:
    """Where a step may yet name one, the first job that encodes finds out."""
    from vocabsmith.outputs.tokens.framing import no_end_of_text
    from vocabsmith.steps.train.blank import blank_tokenizer

    origin = materials.origin
    if not origin.keeps_special_tokens:
        return
    first = None if origin.has_base else origin.steps[0]
    if isinstance(first, Train):
        config = blank_tokenizer(first, None).config
    else:
        folder = materials.context.results.root / str(origin.tokenizer)
        config = read_json(folder / "tokenizer_config.json")
    if not config.get("eos_token"):
        raise no_end_of_text(is_made_here=first is not None)
