# From the store to results/NAME/. Snakemake deletes a job's outputs before it runs, and the old
# result has to stay whole until the new one is there. So the jobs that publish declare a marker,
# and the rules at the end, which run nothing, have the published paths as their outputs.


rule publish_result:
    """Copy a result out of the store. One that failed its checks gets only its report."""
    input:
        report=plan.upstream("report"),
        files=plan.upstream("files"),
    output:
        marker=plan.marker("{name,[^/.][^/]*}/.published-"),
    log:
        plan.log("publish_result/{name}"),
    localrule: True
    conda:
        "../envs/vocabsmith.yaml"
    threads: plan.threads(1, large=4)
    resources:
        local_cores=1,
        mem_mb=plan.scaled(1000),
        runtime=plan.scaled(5, per_gb=1),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule conclude:
    """Publish the index, sum up all results, and fail unless they all passed."""
    input:
        index=plan.upstream("index"),
        table=plan.upstream("table"),
        published=plan.upstream("published"),
    output:
        marker=plan.marker(".published-"),
    log:
        plan.log("conclude"),
    retries: 0
    localrule: True
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        local_cores=1,
        mem_mb=plan.scaled(1000),
        runtime=plan.scaled(5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule require_pass:
    """Sum up one result, and fail unless it passed its checks."""
    input:
        published=plan.upstream("published"),
    output:
        marker=plan.marker(".state/passed/"),
    log:
        plan.log("require_pass"),
    retries: 0
    localrule: True
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        local_cores=1,
        mem_mb=plan.scaled(1000),
        runtime=plan.scaled(5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule published_file:
    """Stand for a file of a result that is up to date and has passed."""
    input:
        passed=plan.verdict("file"),
    output:
        published=plan.published(),


rule published_folder:
    """Stand for a folder of a result that is up to date and has passed."""
    input:
        passed=plan.verdict("folder"),
    output:
        published=directory(plan.published()),
        # Snakemake refuses a folder if the first output inside it is another job's.
        # With this one first, a folder and a file in it can both be targets.
        claim=temp(touch(plan.published(".claim"))),


rule published_subfolder:
    """Stand for a folder further in. A claim would create one whose name is misspelt."""
    input:
        passed=plan.verdict("subfolder"),
    output:
        published=directory(plan.published()),
