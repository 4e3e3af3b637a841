# From the store to results/NAME/. Snakemake deletes a job's outputs before it runs, so the jobs that
# publish declare only a marker. It does not remake a missing marker while the files after it exist,
# so planning renews a `request` for as long as a result is not published and passed.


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


rule conclude:
    """Publish the index and sum up. Only then fail, if any check did."""
    input:
        request=plan.request,
        index=plan.upstream("index"),
        table=plan.upstream("table"),
        published=plan.upstream("published"),
    output:
        marker=plan.marker(".published-"),
    log:
        plan.log("conclude"),
    retries: 0
    localrule: True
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


# These two make every published path a target. They run nothing, and delete nothing.
rule published_file:
    """Stand for a file of a result that is up to date and has passed."""
    input:
        passed=plan.verdict(folder=False),
        request=plan.request,
    output:
        published=plan.published(),
    localrule: True


rule published_folder:
    """Stand for a folder of a result that is up to date and has passed."""
    input:
        passed=plan.verdict(folder=True),
        request=plan.request,
    output:
        published=directory(plan.published()),
    localrule: True
