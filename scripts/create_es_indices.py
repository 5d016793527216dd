"""Creates the archive's index templates and current indices on the server that SCAREC_SEARCH_URL names.

The archiver does this by itself. Run it to check the connection and the rights before going live, or to have later
indices follow changed settings.
"""

import sys

from scarec.settings import Settings, SettingsError
from scarec.storage.archive.archive import ArchiveUnavailable
from scarec.storage.archive.elastic import ElasticArchive
from scarec.times import wall_clock


def main() -> None:
    try:
        if not (urls := (settings := Settings.read()).search_url):
            raise SettingsError("Set SCAREC_SEARCH_URL, for example to http://127.0.0.1:9200")
        archive = ElasticArchive(urls, settings.search)
        print(*archive.create_indices(wall_clock()), sep="\n")
    except (SettingsError, ArchiveUnavailable) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
