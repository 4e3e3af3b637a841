use rule read_files as check_tokenizer with:
    output:
        jobs.stored("check"),
    log:
        jobs.log("check"),


use rule read_files as check_model with:
    output:
        jobs.stored("check_model"),
    log:
        jobs.log("check_model"),


use rule read_files as write_report with:
    output:
        jobs.stored("report"),
        report(
            jobs.stored_page("report", "report.html"),
            category="Tokenizers",
            labels=jobs.labels,
        ),
    log:
        jobs.log("report"),


use rule download_file as write_index with:
    output:
        jobs.stored("index"),
        report(
            jobs.stored_page("index", "index.html"),
            category="Tokenizers",
            labels=jobs.labels,
        ),
    log:
        jobs.log("index"),
    localrule: True


use rule download_file as publish_result with:
    output:
        jobs.published("{name,[^/.][^/]*}/"),
    log:
        jobs.log("publish/{name}"),
    localrule: True


use rule download_file as conclude with:
    output:
        jobs.published(),
    log:
        jobs.log("conclude"),
    retries: 0
    localrule: True
