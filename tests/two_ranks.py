"""Trains and tests under a default DDP Trainer, and saves what each rank saw. Started by test_runs.py."""

import sys

import torch
from module_helpers import create_quiet_trainer, record_calls

import crackbench

if __name__ == "__main__":
    module = crackbench.CrackDiff(model_size="tiny", last_step_fraction=0)
    noisy, timesteps = record_calls(module.network.mask_input), record_calls(module.network.time_embedding)
    data = crackbench.CrackDataModule(sys.argv[1], crop_size=64, batch_size=2, scale=0.25)
    trainer = create_quiet_trainer(devices=2, strategy="ddp", max_epochs=1, num_sanity_val_steps=0)
    trainer.fit(module, data)
    assert trainer.callback_metrics["val/images"] == 1
    assert trainer.test(module, data, verbose=False)[0]["test/images"] == 5
    weights = torch.cat([parameter.detach().flatten() for parameter in module.parameters()])
    seen = {"noisy": noisy[0][0], "timesteps": timesteps[0][0], "weights": weights}
    torch.save(seen, f"{sys.argv[2]}/rank{trainer.global_rank}.pt")
    trainer.strategy.barrier()
