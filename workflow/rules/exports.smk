# The result in other runtimes' formats. `source` is the model of `first`, the first base, in that
# format, unless it lies in a folder of the user's. `ancestor` is the tokenizer that the result has
# its pipeline from: what differs for that one too is inherited.


rule export_tokenizer:
    """Write the tokenizer for SentencePiece, tiktoken or llama.cpp, and check it there."""
    input:
        ancestor=plan.upstream("ancestor"),
        result=plan.upstream("result"),
        samples=plan.upstream("samples"),
    output:
        export=directory(plan.stored("export_tokenizer", "export")),
        report_part=plan.stored("export_tokenizer", "report_part.json"),
    log:
        plan.log("export_tokenizer"),
    group:
        plan.group
    resources:
        mem_mb=plan.scaled(2000),
        runtime=plan.scaled(10),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --ancestor {input.ancestor:q}"
        " --result {input.result:q} --samples {input.samples:q} --export {output.export:q}"
        " --report-part {output.report_part:q}"


rule write_gguf:
    """Give the base's GGUF file the result's vocabulary, and rows that match."""
    input:
        source=plan.upstream("source"),
        first=plan.upstream("first"),
        ancestor=plan.upstream("ancestor"),
        result=plan.upstream("result"),
        model=plan.upstream("model"),
        untuned=plan.upstream("untuned"),
    output:
        export=directory(plan.stored("write_gguf", "export")),
        report_part=plan.stored("write_gguf", "report_part.json"),
    log:
        plan.log("write_gguf"),
    group:
        plan.group
    resources:
        mem_mb=plan.scaled(2000, per_gb=500),
        runtime=plan.scaled(5, per_gb=2),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --source {input.source:q} --first {input.first:q}"
        " --ancestor {input.ancestor:q} --result {input.result:q} --model {input.model:q}"
        " --untuned {input.untuned:q} --export {output.export:q}"
        " --report-part {output.report_part:q}"


rule check_gguf:
    """Compare an edited GGUF file with its source, and run it in llama.cpp."""
    input:
        source=plan.upstream("source"),
        first=plan.upstream("first"),
        ancestor=plan.upstream("ancestor"),
        result=plan.upstream("result"),
        model=plan.upstream("model"),
        written=plan.upstream("written"),
        samples=plan.upstream("samples"),
    output:
        report_part=plan.stored("check_gguf", "report_part.json"),
    log:
        plan.log("check_gguf"),
    group:
        plan.group
    resources:
        mem_mb=plan.scaled(2000, per_gb=1500),
        runtime=plan.scaled(10, per_gb=3),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --source {input.source:q} --first {input.first:q}"
        " --ancestor {input.ancestor:q} --result {input.result:q} --model {input.model:q}"
        " --written {input.written:q} --samples {input.samples:q}"
        " --report-part {output.report_part:q}"


rule export_onnx:
    """Give an encoder's ONNX file rows that match the result, and run it in onnxruntime."""
    input:
        source=plan.upstream("source"),
        first=plan.upstream("first"),
        original=plan.upstream("original"),
        ancestor=plan.upstream("ancestor"),
        result=plan.upstream("result"),
        model=plan.upstream("model"),
        samples=plan.upstream("samples"),
    output:
        export=directory(plan.stored("export_onnx", "export")),
        report_part=plan.stored("export_onnx", "report_part.json"),
    log:
        plan.log("export_onnx"),
    group:
        plan.group
    resources:
        mem_mb=plan.scaled(2000, per_gb=8000),
        runtime=plan.scaled(10, per_gb=10),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --source {input.source:q} --first {input.first:q}"
        " --original {input.original:q} --ancestor {input.ancestor:q} --result {input.result:q}"
        " --model {input.model:q} --samples {input.samples:q} --export {output.export:q}"
        " --report-part {output.report_part:q}"
