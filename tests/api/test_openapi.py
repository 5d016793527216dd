"""Schemathesis sends what the OpenAPI document allows, and what it does not."""

import subprocess
import sys

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_no_request_gets_a_500_or_an_answer_that_breaks_the_document(start_service, tmp_path):
    service = start_service(clock="events")  # its own, as random calls make publishers, keys and rules
    service.post("articles", [{"id": n, "title": f"Article {n}"} for n in range(20)])
    service.sync()
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {service.key}", "--checks", CHECKS),
        *("--phases", "fuzzing", "--max-examples", "15", "--seed", "1", "--generation-database", "none"),
        *("--suppress-health-check", "all", "--no-shrink"),
        # A feed would be fetched from whatever address was made up. Jobs would only queue.
        *("--exclude-path-regex", "^/v1/feeds$|/train$"),
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-8000:] + result.stderr[-2000:]
    assert "Traceback" not in service.log
