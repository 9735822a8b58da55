from concurrent.futures import ThreadPoolExecutor

with ThreadPoolExecutor(3) as loaders:
    images = list(loaders.map(bytearray, [300_000] * 30))
