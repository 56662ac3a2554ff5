"""What hone must do without on RHEL 9: SQLite after 3.34, and Debian's Chart.js."""

import re
import subprocess

from harness.daemon import ROOT

NEWER_SQL = (
    r"\bRETURNING\b|ON CONFLICT DO|\bMATERIALIZED\b|DROP COLUMN|\) STRICT|->>|unixepoch|"
    r"(RIGHT|FULL)( OUTER)? JOIN|IS( NOT)? DISTINCT FROM|sqlite3_(\w*changes64|error_offset)"
)


def test_the_sql_has_none_of_the_forms_that_came_after_sqlite_3_34():
    files = [*ROOT.glob("daemon/store/*.c"), *ROOT.glob("schema/sql/*.sql")]
    assert files
    for file in files:
        text = re.sub(r'"\s*"', "", file.read_text())  # C joins strings that stand side by side.
        assert not re.search(NEWER_SQL, text), file


def test_the_build_goes_on_without_chart_js(tmp_path):
    configure = ["cmake", "-S", ROOT, "-B", tmp_path, "-DBUILD_TESTING=OFF"]
    configure.append("-DCMAKE_IGNORE_PATH=/usr/share/javascript/chart.js")
    said = subprocess.run(configure, check=True, capture_output=True, text=True).stdout
    assert "the dashboard will have no charts" in said
    subprocess.run(["cmake", "--build", tmp_path, "--target", "hone_data"], check=True)
    files = {file.name for file in (tmp_path / "share/hone/web").iterdir()}
    assert files == {file.name for file in (ROOT / "daemon/web").iterdir()}
