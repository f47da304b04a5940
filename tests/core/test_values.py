from lcc.plugin import find_values


def test_a_clause_with_one_capitalised_word_is_no_value():
    assert find_values("これはPythonのコードです。我们使用Docker部署服务。") == set()


def test_identifiers_are_values_in_any_script():
    text = "Ordinary words, retryLimit, zones.py and счётчик_попыток."
    assert find_values(text) == {"retryLimit", "zones.py", "счётчик_попыток"}
