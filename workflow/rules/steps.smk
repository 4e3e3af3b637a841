# The edits. A step's `tokenizer` is the `edited` one of the step before it, or the base.
# Bases and `vocab` lists have no rule: they are read while planning, to refuse a bad one at once.


rule learn_sweep:
    """Do the costly part of training once, for all the sizes of a sweep."""
    input:
        tokenizer=plan.upstream("tokenizer"),
        words=plan.upstream("words"),
        phrases=plan.upstream("phrases"),
    output:
        learned=plan.stored("learn_sweep", "learned.json"),
    log:
        plan.log("learn_sweep"),
    group:
        plan.group
    resources:
        mem_mb=plan.scaled(2500, per_gb=4000),
        runtime=plan.scaled(10, per_gb=20),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --tokenizer {input.tokenizer:q} --words {input.words:q}"
        " --phrases {input.phrases:q} --learned {output.learned:q}"


rule train:
    """Learn a new vocabulary, from scratch or with a base's pipeline."""
    input:
        tokenizer=plan.upstream("tokenizer"),
        words=plan.upstream("words"),
        phrases=plan.upstream("phrases"),
        learned=plan.upstream("learned"),
    output:
        edited=directory(plan.stored("train", "tokenizer")),
        front_end=plan.stored("train", "front_end.json"),
        outcome=plan.stored("train", "outcome.json"),
    log:
        plan.log("train"),
    group:
        plan.group
    resources:
        mem_mb=plan.scaled(2500, per_gb=4000),
        runtime=plan.scaled(10, per_gb=20),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --tokenizer {input.tokenizer:q} --words {input.words:q}"
        " --phrases {input.phrases:q} --learned {input.learned:q} --edited {output.edited:q}"
        " --front-end {output.front_end:q} --outcome {output.outcome:q}"


rule subset:
    """Keep the tokens that the corpus needs."""
    input:
        tokenizer=plan.upstream("tokenizer"),
        words=plan.upstream("words"),
        frequencies=plan.upstream("frequencies"),
        held_out_words=plan.upstream("held_out_words"),
    output:
        edited=directory(plan.stored("subset", "tokenizer")),
        front_end=plan.stored("subset", "front_end.json"),
        outcome=plan.stored("subset", "outcome.json"),
    log:
        plan.log("subset"),
    group:
        plan.group
    threads: plan.threads(1, large=8)
    resources:
        mem_mb=plan.scaled(2000, per_gb=6000),
        runtime=plan.scaled(5, per_gb=20),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --tokenizer {input.tokenizer:q} --words {input.words:q}"
        " --frequencies {input.frequencies:q} --held-out-words {input.held_out_words:q}"
        " --edited {output.edited:q} --front-end {output.front_end:q} --outcome {output.outcome:q}"


rule reorder:
    """Give the commonest tokens the smallest ids."""
    input:
        tokenizer=plan.upstream("tokenizer"),
        frequencies=plan.upstream("frequencies"),
    output:
        edited=directory(plan.stored("reorder", "tokenizer")),
        front_end=plan.stored("reorder", "front_end.json"),
        outcome=plan.stored("reorder", "outcome.json"),
        edited_frequencies=plan.stored("reorder", "frequencies.npy"),
    log:
        plan.log("reorder"),
    group:
        plan.group
    resources:
        mem_mb=plan.scaled(1500),
        runtime=plan.scaled(5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --tokenizer {input.tokenizer:q}"
        " --frequencies {input.frequencies:q} --edited {output.edited:q}"
        " --front-end {output.front_end:q} --outcome {output.outcome:q}"
        " --edited-frequencies {output.edited_frequencies:q}"


rule extend:
    """Add tokens after the old ones."""
    input:
        tokenizer=plan.upstream("tokenizer"),
        words=plan.upstream("words"),
    output:
        edited=directory(plan.stored("extend", "tokenizer")),
        front_end=plan.stored("extend", "front_end.json"),
        outcome=plan.stored("extend", "outcome.json"),
    log:
        plan.log("extend"),
    group:
        plan.group
    resources:
        mem_mb=plan.scaled(2500, per_gb=4000),
        runtime=plan.scaled(10, per_gb=20),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --tokenizer {input.tokenizer:q} --words {input.words:q}"
        " --edited {output.edited:q} --front-end {output.front_end:q} --outcome {output.outcome:q}"


rule special:
    """Add, rename or assign control tokens."""
    input:
        tokenizer=plan.upstream("tokenizer"),
    output:
        edited=directory(plan.stored("special", "tokenizer")),
        front_end=plan.stored("special", "front_end.json"),
        outcome=plan.stored("special", "outcome.json"),
    log:
        plan.log("special"),
    group:
        plan.group
    resources:
        mem_mb=plan.scaled(1500),
        runtime=plan.scaled(5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --tokenizer {input.tokenizer:q}"
        " --edited {output.edited:q} --front-end {output.front_end:q} --outcome {output.outcome:q}"


rule adopt:
    """Take another tokenizer, and match its tokens with the base's."""
    input:
        tokenizer=plan.upstream("tokenizer"),
        adopted=plan.upstream("adopted"),
    output:
        edited=directory(plan.stored("adopt", "tokenizer")),
        front_end=plan.stored("adopt", "front_end.json"),
        outcome=plan.stored("adopt", "outcome.json"),
    log:
        plan.log("adopt"),
    group:
        plan.group
    resources:
        mem_mb=plan.scaled(2500),
        runtime=plan.scaled(5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --tokenizer {input.tokenizer:q}"
        " --adopted {input.adopted:q}"
        " --edited {output.edited:q} --front-end {output.front_end:q} --outcome {output.outcome:q}"
