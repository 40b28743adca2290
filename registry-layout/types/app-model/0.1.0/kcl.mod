[package]
name = "app-model"
version = "0.1.0"
description = "Schemas that describe an application's servers and scheduled jobs, and catch mistakes before a deployment."
