use rule download_file as download_model with:
    output:
        jobs.stored("fetch_model"),
    log:
        jobs.log("fetch_model"),
    localrule: True


use rule read_files as write_model with:
    output:
        jobs.stored("weights"),
    log:
        jobs.log("weights"),


use rule read_files as calibrate_model with:
    output:
        jobs.stored("calibrate"),
    log:
        jobs.log("calibrate"),


use rule read_files as evaluate_model with:
    output:
        jobs.stored("evaluate"),
    log:
        jobs.log("evaluate"),


use rule read_files as convert_dataset with:
    output:
        jobs.stored("convert"),
    log:
        jobs.log("convert"),
