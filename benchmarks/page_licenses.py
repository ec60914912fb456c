"""Every page of web/warc that gets a licence, with the sentences that name one, for someone to read and judge."""

import re
from collections import Counter

from data_folder import needed, parser_with_data
from fastwarc.warc import ArchiveIterator, WarcRecordType
from resiliparse.parse.encoding import bytes_to_str, detect_encoding
from resiliparse.parse.html import HTMLTree

from corpusmith.pipeline.readers.rights.notices import mentions_creative_commons, notices_on
from corpusmith.pipeline.readers.rights.page_license import page_license


def main() -> None:
    data, counts = parser_with_data(__doc__).parse_args().data, Counter()
    for file in sorted(needed(data, "web/warc").iterdir()):
        with file.open("rb") as stream:
            for record in ArchiveIterator(stream, record_types=WarcRecordType.response):
                markup = bytes_to_str(body := record.reader.read(), detect_encoding(body))
                tree = HTMLTree.parse(markup)
                license = page_license(tree.document, markup)
                notices = notices_on(tree.document, mentions_creative_commons(markup)) or []
                counts[license or ("a credit or mention only" if notices else "nothing")] += 1
                if license or notices:
                    print(license, record.headers["WARC-Target-URI"])
                sentences = (f"{each.before[-120:]} [{each.license}] {each.after[:60]}" for each in notices)
                for sentence in dict.fromkeys(sentences):
                    print("   ", re.sub("[\ue000-\ue003]", "", sentence))
    print(*(f"{count:>6,}  {name}" for name, count in counts.most_common()), sep="\n")


if __name__ == "__main__":
    main()
