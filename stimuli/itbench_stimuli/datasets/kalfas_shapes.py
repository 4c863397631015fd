"""The mean spike counts of 119 neurons in macaque IT, for 64 silhouettes."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np

from itbench_stimuli.dataset_spec import DatasetFile, format_bibtex
from itbench_stimuli.datasets.recordings import create_neural_spec, format_github_url
from itbench_stimuli.images import create_pictures
from itbench_stimuli.neural import NeuralDataset, NeuralRegion

_format_url = partial(
    format_github_url,
    "kalfasyan/Regular_Irregular_ShapeSelctivity",
    "849f62af69d7270ddc4ca272291f956344c7d31b",
)
_TABLE = DatasetFile(
    _format_url("regular_irregular_SPIKES_yannis.mat"),
    "ee9d298e79960d423bb0c30435dc5e66199382408ad15172e791993c39baf220",
)
_IMAGE_CHECKSUMS = {
    "IC1a": "51b3e25567ad0f007f8c405f0cff90a879267f052e60563e5ec41d0d68c2432e",
    "IC1b": "8de4aee019f9cc6c5ba4b1e48908fca3e41023de3e39532b418738827ed787a7",
    "IC2a": "000fa09264861e198d43b39e430ff37f03ac62bb630ee59de05378f61247131f",
    "IC2b": "a8efaf46289c2aaf621bffbed76477b2be34808ed41f7114634182820586a6cd",
    "IC3a": "0fbc22624d7d737271555db52bdae55beb56701fc4e3976c7886cdd6250294dc",
    "IC3b": "544a82bf14bd21143e9ef4dc3a620a6b2842657aee9733483fc5262c21b85905",
    "IC4a": "1c385bec5710cb3a438682a47901bbee6a58659ef3177b231578bec443725d53",
    "IC4b": "97d2d7ee9efe0877a9e7ba3daf72cebe0309a3a0d4b9aa1d492a9e2fd40d4889",
    "IC5a": "02c0d8f83c77b8299943a5e88057faa9c8ccde40304cfc7fa6e2f877072abd26",
    "IC5b": "4591590650882a01dfa1d5fe16b8cde8cc0fd2dda044373a1eacaa29db293748",
    "IC6a": "09d2eacfe54e1725cb3a2e738bdce941cfa92c0a21f08d9577ff01ba9108c96c",
    "IC6b": "cc9fa523999b35397b11cf2c09f4ba4b48ac06bc2aadd7996d2abd3a61d239ed",
    "IC7a": "4d15f6313966445f6ef16957ecb1c6c47e88577835fae07935e97b04b4ced983",
    "IC7b": "4a8d4ca8689226839278f26fc2a47b45734f407ffb3e0107d2eadff8790b7e81",
    "IC8a": "69154f7af0a3b7797eac746b4eb9b79657745458915897d851e99813f85bdad9",
    "IC8b": "05e099d97ee4b46981d00310a35ee385d48cdaca22880c70e6df655f6ffa008b",
    "ISC1a": "ac56cdf49253ea5d349c4f15dc887381e534057f7072ad976e1340a63b623de0",
    "ISC1b": "440c6f54be3445195da79519ddf665feb9c76c2b5532b377b5c63ee5aa363bea",
    "ISC2a": "902837a58e8757014a455629152164b258ffe8dd07552fff867605c40ea2ab0d",
    "ISC2b": "f19a140480ecdc70216bfe5885bfa503b60d4617c501d83bf2f5bc246c907090",
    "ISC3a": "4f1711acc00f58584b113c00951f8b788b2d0226b5dfd6b7f27f3f221923bb3b",
    "ISC3b": "5245892bd7e2530416982f58d0050dcca8ef109dd987ac38c387a56fb6e2582d",
    "ISC4a": "5e35d3c161fc83d0f27ac46fe4ad6536a0b9548da232982e5b2c4695ebc71bc8",
    "ISC4b": "9bf904cb48c9f260f2e81daf1350eb405b653bf7389bc3e9dc9f48619c6b0e33",
    "ISC5a": "fce0bf85768139d575e30a3605af2870926d930a7edeacc086cc45e7ca3aac17",
    "ISC5b": "e42fc1bf2cf45580d0f17ebb4657660b569ea22236650bebc68e6eb162479521",
    "ISC6a": "b941337dd457d5da7248535946195f26f3c7595c191020ccb338c2be5268d49d",
    "ISC6b": "6ac420a1b12b55c5af2e5934b435b5adb375fee4975671807bf593e673e73b71",
    "ISC7a": "dcca6a49fbd7af3be79595c82a8783e0d6db5630e95105147555da4ef2082f37",
    "ISC7b": "b48fae1ed13ad8e94cab20bf08cf2edf2be95da37e2e3f6271052a7ad0c9dc97",
    "ISC8a": "eece0995708f2e75b7c877a002345045dbed863929452423503c6a960b1e01db",
    "ISC8b": "1bd31da30904d2c45b6d6f9f5059afb229a5fdf4f0c4cd73c157e297a53563be",
    "ISS1a": "0cbbbc27c534763469be12455935b8d6d974b3337efeed9406b735de51dfc684",
    "ISS1b": "cd6bde1f941e361a6a81a532ecc519d47e75bdc328d1de6cb09f7ec4e8a96455",
    "ISS2a": "ec3952915be7476a70dcae8763ff20053e8b30e4d9abe3ceb8b301a529c8af3e",
    "ISS2b": "2a64c63e384fb101c1947aef31ff0607fffba5faf57b527babd21a9eb28f806c",
    "ISS3a": "e1ab4239542b9e297508e8ee023114a7534e8b18587bea1875418be32dd10bcb",
    "ISS3b": "6db81d5ada4500e31a6fb9b6953ccf203dfc3877f72c34920eff2641fa1532b5",
    "ISS4a": "03c2067f3dc89072aa0107a5e9a7a18f9bd1520f04d5711836182dbbb33d28bc",
    "ISS4b": "237a46a6e4c186912c1bd718118e6e810e5efcdb7ed26ef11fe99fcebd9ee6ec",
    "ISS5a": "82828f3b39cee0aa4a1fa090f27252fd45f4e789ddac5f56b049f8016c9b10e7",
    "ISS5b": "dd3e899d741e7be7febf923c3ada78a331f410f636509b148cab64b617e3a26d",
    "ISS6a": "451a1f396d3dfa6e41c13c1b3645b67a5f17ac906f34a651cd48e2184bb13bc7",
    "ISS6b": "0ac594d50e82681d2c9cab4ae4c468ea1b960ef231bc7327c12e747616ce3899",
    "ISS7a": "1e7756419da0a966bdb6e45a23873fe90cf2cc7a0a423ea787c3d18bce2e3fd1",
    "ISS7b": "a5042f40ea997bc08345357a852267b311062d8a2a645fa6d470dad26af15d38",
    "ISS8a": "e1eb987eff61663cd71d34975dca0fd388f19f89662bcd30c1257e43f138b407",
    "ISS8b": "a57e396409550f163a25fdfc71466bf59c46731589d0a0c96602baa6a589afce",
    "R1a": "260417ebc7a2feeef947e68c7cc8052cc969d5fcecd3bfb44c194ffbc126c480",
    "R1b": "b11c908127ab6dc2752efe3730b4a4a23c027a82932ec28de020a1f1c9e57633",
    "R2a": "284bb27dcbea07f3e96b84645193af9d7dd4a1aaef0117e904e65b6dbffc2bb7",
    "R2b": "b473f4c2cb4a86f61904a69bfb4a10157805dce35dba11f092434e3abd57d727",
    "R3a": "6272abf054282105c07bb5363853448fd4d81007e746200566a132d659fe2dd2",
    "R3b": "00685c7260d439ba2f3a1fd2c0769b672cb35efea37b7f726042fcb2bd80401c",
    "R4a": "af4e3f6e23d86ddb025f2ba014e313496da901251cd46961c275102fcc43184d",
    "R4b": "6c508a23997725a48658ef309a44692fed7db5bcada421462f8e10a973924e47",
    "R5a": "4b3443d3e6b3833f70196ef78252c6e9e7a1c25fa97345bfb8b2863a03e73970",
    "R5b": "12247789deeb691d5337038afd5db9c2d342171b3e2905cf91492d33f35b3bd4",
    "R6a": "5426770c13f89a84e39c1466629d88183f16ee4cf9b10d0ffa4cbebdd2770472",
    "R6b": "aa03b46bc0d68f751d6173d4175ff92f5057e7f8081d1fa7c0a32500a0c1eadb",
    "R7a": "c57a5a6b58559483a7840e2e540c6fa8d7e1149db780ef51805e2d9766a6817b",
    "R7b": "471aecefa4df5a93b3c807e4635aab05edd5fd75860c65e48f61c6481a8d4c4d",
    "R8a": "9a223a4a8b83a5e494b813806a29d98ce87d3369c9ee8ad71c8a0d98f66c6c73",
    "R8b": "56f21fdbfc494e853915b5f931a8e52c89533fac12f415176d567f6beb5597cf",
}
_IMAGE_FILES = {name: f"regularIrregular/{name}.bmp" for name in _IMAGE_CHECKSUMS}


def _read_dataset(directory: Path) -> NeuralDataset:
    from itbench_stimuli.formats.matlab import import_matio  # pandas is slow to import

    # scipy cannot read this MATLAB table, and matio cannot convert it.
    with warnings.catch_warnings(action="ignore"):
        (table,) = import_matio().load_from_mat(directory / _TABLE.name, raw_data=True).values()
    names = [name.item() for name in table.properties["varnames"].ravel()]
    counts = np.hstack(table.properties["data"].ravel().tolist())
    neurons = tuple(f"monkey {monkey:g} cell {cell:g}" for monkey, cell in counts[:, :2])
    return NeuralDataset(
        "",
        create_pictures(directory, {_IMAGE_FILES[name]: "" for name in names[2:]}),
        {"IT": NeuralRegion(counts[:, 2:].T[..., None], neurons)},
        # The shapes a and b of a pair are similar, so they stay together.
        calibration_images={file for name, file in _IMAGE_FILES.items() if int(name[-2]) % 2},
    )


SPEC = create_neural_spec(
    "kalfas-shapes",
    _read_dataset,
    [
        _TABLE,
        *(
            DatasetFile(_format_url(file), _IMAGE_CHECKSUMS[name], file)
            for name, file in _IMAGE_FILES.items()
        ),
    ],
    citation="Kalfas, Vinken & Vogels (2018)",
    bibtex=format_bibtex(
        "article",
        "kalfas2018representations",
        author="Kalfas, Ioannis and Vinken, Kasper and Vogels, Rufin",
        title="Representations of regular and irregular shapes by deep convolutional neural "
        "networks, monkey inferotemporal neurons and human judgments",
        journal="PLoS Computational Biology",
        volume="14",
        pages="e1006557",
        doi="10.1371/journal.pcbi.1006557",
        year="2018",
    ),
)
