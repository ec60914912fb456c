import json
import pickle

import huggingface_hub
import pytest
import tokenizers
from pack_samples import HUB_NAMES, TOKENIZERS, real_texts, tokenizer
from resources import hub_file

from corpusmith.datacards import UsageError
from corpusmith.objectives import open_pack
from corpusmith.objectives.packer.writer import write_pack
from corpusmith.objectives.tokenization.tokenizer import load_tokenizer, pinned_tokenizer

ROLES = ("cls", "sep", "mask", "fim_prefix", "fim_middle", "fim_suffix", "mode_r", "mode_s", "mode_x")


def library(content):
    loaded = tokenizers.Tokenizer.from_str(content)
    return loaded.compile() if hasattr(loaded, "compile") else loaded


def saved(folder, model, added=(), **parts):
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    tokens = [{"id": number, "content": name, "special": special, **flags} for name, number, special in added]
    spec = {"version": "1.0", "added_tokens": tokens, "pre_tokenizer": {"type": "WhitespaceSplit"}, "model": model}
    (folder / "tokenizer.json").write_text(json.dumps(spec | parts))
    return folder / "tokenizer.json"


def word_level(count):
    return {"type": "WordLevel", "unk_token": "w0", "vocab": {f"w{number}": number for number in range(count)}}


@pytest.mark.parametrize("name", HUB_NAMES)
def test_ids_equal_the_librarys_in_twelve_languages(name):
    texts = [*real_texts("wikipedia-xquad")[::12], "", " ", "\0"]
    reference = library(hub_file(HUB_NAMES[name]).read_text())
    expected = [reference.encode(text, add_special_tokens=False).ids for text in texts]
    ids, lengths = tokenizer(name).with_control_tokens(ROLES, 200).encode_many(texts)
    assert lengths.tolist() == list(map(len, expected))
    assert ids.tolist() == [token for each in expected for token in each]


@pytest.mark.parametrize("name", TOKENIZERS)
def test_text_that_spells_a_control_token_stays_text_also_in_a_worker(name):
    extended = pickle.loads(pickle.dumps(tokenizer(name).with_control_tokens(ROLES, 120)))
    vocabulary = extended.vocabulary
    spellings = [spelling for spelling, number in vocabulary.ids.items() if number in vocabulary.control_ids]
    assert len(spellings) > 120
    for spelling in spellings:
        ids = extended.encode(f"{spelling} a{spelling}b").tolist()
        # T5 has no piece for "<", which is therefore unknown, as it is anywhere else.
        assert set(ids) & set(vocabulary.control_ids) <= ({vocabulary.special["unk"]} if name == "t5" else set())
        assert len(ids) > 4


def test_no_text_can_spell_the_name_under_which_a_control_token_is_hidden(tmp_path):
    path = saved(tmp_path, word_level(3), [("<eos>", 3, True)])
    (hidden,) = load_tokenizer(path)._text_only_spec()["added_tokens"]
    assert load_tokenizer(path).encode(f"w1 {hidden['content']}").tolist() == [1, 0]


def test_targets_decode_without_the_positions_that_have_none():
    assert tokenizer("bytes").decode([-100, 65, -100, 258]) == "A</s>"


def test_the_bytes_tokenizer_is_utf_8_and_its_saved_form_agrees():
    text = "crème 海 🙂 </s>\n"
    assert tokenizer("bytes").encode(text).tolist() == list(text.encode())
    assert tokenizer("bytes").decode([257, *text.encode(), 258]) == f"<s>{text}</s>"
    assert tokenizer("bytes").decode([257, 65], skip_control=True) == "A"
    assert library(tokenizer("bytes").to_json()).encode("crème 海\n").ids == list("crème 海\n".encode())


def test_no_saved_setting_cuts_pads_wraps_or_drops_out(tmp_path):
    spec = json.loads(hub_file(HUB_NAMES["gpt2"]).read_text())
    spec["truncation"] = {"direction": "Right", "max_length": 4, "strategy": "LongestFirst", "stride": 0}
    spec["padding"] = {"strategy": {"Fixed": 64}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "!"}
    spec["model"]["dropout"] = 0.9
    (tmp_path / "tokenizer.json").write_text(json.dumps(spec))
    assert load_tokenizer(tmp_path).encode("Hello there, how are you?").tolist() == [15496, 612, 11, 703, 389, 345, 30]
    assert tokenizer("bert").encode("hello").tolist() == [7592]


def test_special_tokens_are_found_by_name():
    assert tokenizer("gpt2").vocabulary.special == {"bos": 50256, "eos": 50256, "pad": 50256}
    bert = {"pad": 0, "unk": 100, "cls": 101, "bos": 101, "sep": 102, "eos": 102, "mask": 103}
    assert tokenizer("bert").vocabulary.special == bert
    assert tokenizer("t5").vocabulary.special == {"pad": 0, "eos": 1, "bos": 1, "sep": 1, "unk": 2}
    assert tokenizer("t5").with_control_tokens(sentinels=100).vocabulary.size == 32100


def test_missing_tokens_are_appended_at_ids_on_which_all_packs_agree(tmp_path):
    known = {}
    for objective in ("clm", "mlm", "fim", "span", "ul2"):
        write_pack(
            tmp_path / objective, {"train": {"a": ["Some text."]}}, objective=objective, tokenizer=tokenizer("gpt2")
        )
        pack = open_pack(tmp_path / objective).pack
        assert (pack.vocab_size == 50257) == (objective == "clm")
        assert pack.tokenizer_hash == tokenizer("gpt2").hash
        elsewhere = library((tmp_path / objective / "tokenizer.json").read_text())
        for role, number in (pack.special | dict(enumerate(pack.sentinels))).items():
            assert known.setdefault(role, number) == number
            assert pack.tokenizer.vocabulary.ids[elsewhere.id_to_token(number)] == number
    assert len(set(known.values())) == len(known) - 2  # only bos and pad are also eos


def test_ids_past_65535_read_back(tmp_path):
    path = saved(tmp_path, word_level(65_530))
    ids = list(range(65_530 - 2300, 65_530))
    text = " ".join(f"w{number}" for number in ids)
    write_pack(tmp_path / "pack", {"train": {"a": [text]}}, objective="span", tokenizer=path, seq_len=2100)
    rows = open_pack(tmp_path / "pack")
    assert len(rows.pack.sentinels) > 100 and min(rows.pack.sentinels) > 65_535
    both = [*rows[0]["input_ids"], *rows[0]["targets"]]
    assert sorted(token for token in both if 0 <= token < 65_530) == ids
    assert {token for token in both if token > 65_535} == set(rows.pack.sentinels[:115])


def test_a_special_token_that_is_a_word_of_the_model_stays_text_and_other_added_tokens_keep_their_ids(tmp_path):
    model = {"type": "WordLevel", "unk_token": "?", "vocab": {"?": 0, "<mask>": 1, "a": 2}}
    loaded = load_tokenizer(saved(tmp_path, model, [("<eos>", 3, True), ("<b>", 4, False)]))
    assert loaded.vocabulary.special["mask"] == 1
    assert loaded.encode("a <mask> <eos> <b>").tolist() == [2, 0, 0, 4]


def test_a_name_that_bpe_learnt_as_text_is_not_taken_for_a_control_token(tmp_path):
    model = {"type": "BPE", "vocab": {"<": 0, "s": 1, ">": 2, "<s": 3, "<s>": 4}, "merges": ["< s", "<s >"]}
    loaded = load_tokenizer(saved(tmp_path, model)).with_control_tokens()
    assert loaded.vocabulary.special == {"eos": 5, "bos": 5, "pad": 5}
    assert loaded.encode("<s>").tolist() == [4]


def test_a_tokenizer_that_the_installed_library_saved_is_read(tmp_path):
    for name in HUB_NAMES:
        tokenizers.Tokenizer.from_file(str(hub_file(HUB_NAMES[name]))).save(str(tmp_path / "tokenizer.json"))
        again, text = load_tokenizer(tmp_path).with_control_tokens(ROLES), "Unbelievably </s> [MASK] <mask> naïve."
        first = tokenizer(name).with_control_tokens(ROLES)
        assert again.encode(text).tolist() == first.encode(text).tolist()
        assert again.vocabulary.special == first.vocabulary.special
        assert (again.vocabulary.pieces.flags == first.vocabulary.pieces.flags).all()


@pytest.mark.parametrize(
    "content", [None, "not JSON", "[]", '{"model": {"vocab": {}}}', '{"model": {"vocab": {"a": 0}, "type": "New"}}']
)
def test_a_bad_tokenizer_file_is_named(tmp_path, content):
    if content:
        (tmp_path / "mine.json").write_text(content)
    with pytest.raises(UsageError, match=r"mine\.json: .* Give "):
        load_tokenizer(tmp_path / "mine.json").encode("a")


def test_a_tokenizer_that_was_trained_without_its_unknown_token_says_so(tmp_path):
    model = {"type": "WordPiece", "vocab": {"a": 0}, "unk_token": "[UNK]"}
    model |= {"continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    (tmp_path / "mine.json").write_text(json.dumps({"version": "1.0", "added_tokens": [], "model": model}))
    tokenizer = load_tokenizer(tmp_path / "mine.json")
    assert tokenizer.encode("a").tolist() == [0]
    with pytest.raises(UsageError, match=r"mine\.json: .* lacks the unknown token .*\[UNK\]"):
        tokenizer.encode("b")


def test_a_folder_without_a_tokenizer_is_not_blamed_on_the_connection(tmp_path, monkeypatch):
    def not_there(*_):
        raise OSError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", not_there)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my-model").mkdir()
    with pytest.raises(UsageError, match="my-model: this folder has no"):
        load_tokenizer("my-model")


def test_a_tokenizer_on_the_hub_can_be_pinned_and_keeps_its_name():
    name = "openai-community/gpt2"
    commit = hub_file(name, "tokenizer.json").parent.name
    assert (pinned_tokenizer(name), pinned_tokenizer("bytes")) == (f"{name}@{commit}", "bytes")
    assert load_tokenizer(f"{name}@{commit}").name == name
