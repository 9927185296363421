# biofw data fetch yunet
# biofw run lfw --method examples/mobilefacenet/method.yaml
# Put the network beside this file. 'mean' and 'std' are those of insightface's MobileFaceNet:
# for another network, give its own or a 'preset'.
format: 1
name: mobilefacenet
aligner: [yunet, arcface]
descriptor: {onnx: {model: mobilefacenet.onnx, mean: 127.5, std: 128}}
comparator: cosine
