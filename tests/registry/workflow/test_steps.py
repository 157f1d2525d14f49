def test_existing_file_with_brackets_is_not_a_character_class(repository):
    repository.write("src/[user-id].tsx", "")
    repository.run("draft", "Route", "--scope", "src/[user-id].tsx")
    covering = [repository.which(f"src/{name}.tsx")["contracts"] for name in ("[user-id]", "d")]
    assert [len(contracts) for contracts in covering] == [1, 0]
