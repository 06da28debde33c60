from rollscope.listing import list_files


def test_checkpoints_in_a_trainers_folder_are_not_listed_for_upload(tmp_path):
    weights = [
        "model-00001-of-00004.safetensors",
        "model_world_size_8_rank_0.pt",
        "optim_world_size_8_rank_0.pt",
        "bf16_zero_pp_rank_0_mp_rank_00_optim_states.pt",
        "__0_0.distcp",
    ]
    for name in (*weights, "3.pt", "3.jsonl"):
        (tmp_path / name).touch()
    listing = list_files([tmp_path])
    assert sorted(path.name for path in listing.paths.values()) == ["3.jsonl", "3.pt"]
    assert len(listing.skipped) == len(weights)


def test_a_file_that_is_named_outright_is_always_listed(tmp_path):
    path = tmp_path / "reward_model_states.pt"
    path.touch()
    assert list(list_files([path]).paths.values()) == [path]
