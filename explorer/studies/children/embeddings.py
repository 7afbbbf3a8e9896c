from explorer.models.recognition.function import Function as Function
