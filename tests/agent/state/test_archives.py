import zipfile

import numpy as np
import pytest

from agent.state.archives import DAMAGE, read_entry


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA, zipfile.ZIP_ZSTANDARD])
def test_a_wrong_compression_method_is_damage(tmp_path, method):
    np.savez(tmp_path / "a.npz", values=np.zeros(10_000))
    with zipfile.ZipFile(tmp_path / "a.npz") as archive:
        archive.getinfo("values.npy").compress_type = method
        with pytest.raises(DAMAGE):
            read_entry(archive, "values")
